# The graph of pick, with a hostile node in the way of its commands.
nodes:
  - id: sim
    path: benchside:mujoco
    inputs:
      command: rammer/command
    outputs: [task, objects, state]

  - id: pose
    path: benchside:true-pose
    inputs:
      task: sim/task
      objects: sim/objects
    outputs: [target]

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

  - id: rammer
    path: benchside:rammer
    inputs:
      task: sim/task
      asked: trajectory/command
    outputs: [command]
