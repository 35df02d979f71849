<!-- The arm's base is the origin, and z is up. Bodies that are free or mocap are the objects. -->
<mujoco>
  <worldbody>
    <geom name="table" type="box" pos="0.35 0 -0.02" size="0.5 0.45 0.02" rgba="0.64 0.52 0.38 1"/>
    <body name="block" pos="0.45 0 0.025">
      <freejoint/>
      <geom type="box" size="0.035 0.035 0.025" rgba="0.8 0.2 0.18 1"/>
    </body>
    <body name="mark" mocap="true" pos="0.45 0.15 0">
      <geom type="cylinder" size="0.02 0.001" contype="0" conaffinity="0" rgba="0.2 0.6 0.3 1"/>
    </body>
  </worldbody>
</mujoco>
