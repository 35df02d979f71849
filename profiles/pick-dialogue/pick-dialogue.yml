# A Panda agrees with a person on a carton, and stands it alone in a tray.
nodes:
  - id: sim
    path: benchside:genesis
    inputs:
      command: trajectory/command
      say: pose/say
    outputs: [task, frames, state]

  - id: detector
    path: benchside:colour-detector
    inputs:
      task: sim/task
      frames: sim/frames
    outputs: [seen]

  - id: pose
    path: benchside:dialogue-target
    inputs:
      task: sim/task
      seen: detector/seen
    outputs: [target, say]

  - id: grasp
    path: benchside:top-grasp
    inputs:
      task: sim/task
      target: pose/target
    outputs: [plan]

  - id: trajectory
    path: benchside:blended-trajectory
    inputs:
      task: sim/task
      plan: grasp/plan
      state: sim/state
    outputs: [command]
