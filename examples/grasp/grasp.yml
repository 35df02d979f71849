# The graph of `pick`, in MuJoCo, with a grasp node of the lab's own.
nodes:
  - id: sim
    path: benchside:mujoco
    inputs:
      command: trajectory/command
    outputs: [task, objects, state]

  - id: pose
    path: benchside:true-pose
    inputs:
      task: sim/task
      objects: sim/objects
    outputs: [target]

  - id: grasp
    path: benchside:lab-grasp
    inputs:
      task: sim/task
      target: pose/target
    outputs: [plan]

  - id: trajectory
    path: benchside:straight-trajectory
    inputs:
      task: sim/task
      plan: grasp/plan
      state: sim/state
    outputs: [command]
