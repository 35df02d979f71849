<!-- A made-up arm of six joints. With all at zero it stands like a heron, with its hand down. -->
<mujoco model="heron">
  <default>
    <joint axis="0 1 0" range="-150 150" armature="0.2" damping="1"/>
    <geom type="capsule" size="0.035" density="600"/>
    <default class="finger">
      <joint type="slide" range="0 0.045" armature="0.3"/>
      <geom type="box" size="0.01 0.006 0.03" pos="0 0.006 0.03"/>
    </default>
  </default>
  <worldbody>
    <body name="turret" pos="0 0 0.3">
      <joint name="waist" axis="0 0 1" range="-170 170"/>
      <geom size="0.05" fromto="0 0 -0.24 0 0 0"/>
      <body name="upper_arm">
        <joint name="shoulder"/>
        <geom fromto="0 0 0 0 0 0.42"/>
        <body name="forearm" pos="0 0 0.42">
          <joint name="elbow" range="-80 80"/>
          <geom fromto="0 0 0 0.42 0 0"/>
          <body name="wrist" pos="0.42 0 0">
            <joint name="pitch"/>
            <geom type="sphere"/>
            <body name="cuff" euler="180 0 0">
              <joint name="tilt" axis="1 0 0" range="-90 90"/>
              <geom size="0.03" fromto="0 0 0 0 0 0.06"/>
              <body name="hand" pos="0 0 0.08">
                <joint name="roll" axis="0 0 1" range="-270 270"/>
                <geom type="box" size="0.025 0.06 0.025" pos="0 0 0.025"/>
                <body name="thumb" pos="0 0 0.05" childclass="finger">
                  <joint name="thumb"/>
                  <geom/>
                </body>
                <body name="finger" pos="0 0 0.05" euler="0 0 180" childclass="finger">
                  <joint name="finger"/>
                  <geom/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
