# A Panda finds the named carton by its printed label, and stands it in a tray.
nodes:
  - id: sim
    path: benchside:genesis
    inputs:
      command: trajectory/command
      look: detector/look
      say: pose/say
    outputs: [task, frames, views, state]

  - id: detector
    path: benchside:label-detector
    inputs:
      task: sim/task
      frames: sim/frames
      views: sim/views
    outputs: [seen, look]

  - id: pose
    path: benchside:named-target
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
