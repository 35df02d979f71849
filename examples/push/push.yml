nodes:
  - id: sim
    path: benchside:mujoco
    inputs:
      command: push/command
    outputs: [task, objects, state]

  # Finds the object that the task's `target` names.
  - id: pose
    path: benchside:true-pose
    inputs:
      task: sim/task
      objects: sim/objects
    outputs: [target]

  - id: push
    path: benchside:straight-push
    inputs:
      task: sim/task
      target: pose/target
      state: sim/state
    outputs: [command]
