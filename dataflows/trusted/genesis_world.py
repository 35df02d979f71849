"""The shelf scene's physics in Genesis: N copies that step together."""

from collections.abc import Callable
from typing import Any

import genesis as gs
import numpy as np
import torch
from genesis.utils.misc import qd_to_torch
from numpy.typing import NDArray

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.robots.arm import FINGERS, Arm
from dataflows.trusted.kernels import cache_field_kernels, loading_kernels
from dataflows.trusted.shelf import CARTON_NAMES, Layout, Shelf, draw_layout, shelf_for
from dataflows.trusted.single import FirstRow
from dataflows.trusted.world import Snapshot
from engine.guard.kinematics import Floats

PHYSICS_DT_S = CONTROL_DT_S / 2  # at a whole control period the fingers lose cartons

# Genesis gives a contact the larger friction of the two, so all but the cartons have next to none.
_SLICK = 0.01
_STRUCK_BIT = 1
_TOUCH_BITS = 2 << np.arange(len(FINGERS) * len(CARTON_NAMES))


def open_world(
    arm: Arm, batch: int, on_progress: Callable[[str, float], None], shelf: Shelf | None = None
) -> "GenesisWorld":
    """Start Genesis and build the scene. Once in a process."""
    torch.set_num_threads(1)
    cache_field_kernels()
    with loading_kernels(on_progress):
        gs.init(backend=gs.cpu, logging_level="error", performance_mode=True)
        return GenesisWorld(arm, batch, shelf)


class GenesisWorld:
    def __init__(self, arm: Arm, batch: int, shelf: Shelf | None = None) -> None:
        self.arm, self.batch = arm, batch
        self._joints, self._driven = len(arm.joints), len(arm.joints) + len(FINGERS)
        self.scene, self.robot, cartons = _build(arm, batch, shelf or shelf_for(arm))
        self._solver = solver = self.scene.rigid_solver
        self._carton_links = [carton.base_link_idx for carton in cartons]
        self._carton_geoms = [carton.geom_start for carton in cartons]
        self._meanings = self._contact_meanings()

        contacts = solver.collider.collider_state
        self._errors = _view(solver._errno)
        self._qpos = _view(solver.rigid_info.qpos)
        self._velocity = _view(solver.dyn_state.dofs.vel)
        self._goal = _view(solver.dyn_state.dofs.ctrl_pos)
        self._goal_velocity = _view(solver.dyn_state.dofs.ctrl_vel)
        self._contacts = _view(contacts.n_contacts)
        self._order = _view(contacts.contact_sort_idx)
        self._link_a = _view(contacts.contact_data.link_a)
        self._link_b = _view(contacts.contact_data.link_b)
        self._warm_up()

    def reset(self, layout: Layout) -> None:
        self.scene.reset()
        fingers_m = [self.arm.gripper_m[1] / 2] * len(FINGERS)
        start = np.tile([*self.arm.home_rad, *fingers_m], (self.batch, 1))
        self._solver.set_links_mass(layout.mass_kg, self._carton_links, scale_inertia=True)
        self._solver.set_geoms_friction_ratio(layout.friction, self._carton_geoms)
        self._solver.set_qpos(np.hstack([start, layout.poses.reshape(self.batch, -1)]))
        self.robot.control_dofs_position_velocity(start, np.zeros_like(start))

    def step(self, joints_rad: Floats, velocity_rad_s: Floats, gripper_m: Floats) -> None:
        self._goal_velocity[:, : self._joints] = velocity_rad_s
        self._goal[:, self._joints : self._driven] = gripper_m[:, None] / 2
        for early_s in (CONTROL_DT_S, PHYSICS_DT_S):
            self._goal[:, : self._joints] = joints_rad - early_s * velocity_rad_s
            self._solver.substep(0)  # `scene.step` adds sensors, viewers and timers to this

    def single(self) -> FirstRow:
        """A scene built with one row would give other results than any batch does."""
        return FirstRow(self)

    def snapshot(self) -> Snapshot:
        if self._errors.any():
            self._solver.check_errno()  # raises: the solver overflowed or gave NaN
        most = self._contacts.max()
        slots = np.arange(self.batch)[:, None], self._order[:, :most]
        meanings = self._meanings[self._link_a[slots], self._link_b[slots]]
        in_use = np.arange(most) < self._contacts[:, None]
        bits = np.bitwise_or.reduce(meanings, axis=1, where=in_use)
        touches = (bits[:, None] & _TOUCH_BITS > 0).reshape(self.batch, len(FINGERS), -1)
        qpos, velocity = self._qpos.astype(np.float64), self._velocity.astype(np.float64)
        return Snapshot(
            joints_rad=qpos[:, : self._joints],
            joint_speed_rad_s=velocity[:, : self._joints],
            gripper_m=qpos[:, self._joints : self._driven].sum(axis=1),
            carton_poses=qpos[:, self._driven :].reshape(self.batch, -1, 7),
            carton_velocity=velocity[:, self._driven :].reshape(self.batch, -1, 6),
            fingers_touching=touches.sum(axis=1),
            struck=bits & _STRUCK_BIT > 0,
        )

    def _contact_meanings(self) -> NDArray[np.int64]:
        """For each pair of links, the bit that a contact between them sets."""
        meanings = np.zeros((self._solver.n_links,) * 2, dtype=np.int64)
        meanings[self.robot.link_start : self.robot.link_end] = _STRUCK_BIT
        fingers = [self.robot.get_link(name).idx for name in FINGERS]
        meanings[np.ix_(fingers, self._carton_links)] = _TOUCH_BITS.reshape(len(fingers), -1)
        return np.maximum(meanings, meanings.T)

    def _warm_up(self) -> None:
        """Run every kernel once, so that none is compiled while the graph waits for a step."""
        self.reset(draw_layout(range(self.batch), SceneSettings(), self.arm))
        now = self.snapshot()
        self.step(now.joints_rad, now.joint_speed_rad_s, now.gripper_m)


def _build(arm: Arm, batch: int, shelf: Shelf) -> tuple[Any, Any, list[Any]]:
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=PHYSICS_DT_S),
        rigid_options=gs.options.RigidOptions(
            constraint_timeconst=2 * PHYSICS_DT_S,
            use_hibernation=True,
            enable_self_collision=False,  # the primitive shapes overlap where the meshes do not
            box_box_detection=True,
            batch_links_info=True,
            # Smaller buffers are quicker. An overflow raises, and so cannot pass unseen.
            max_collision_pairs=30,
            max_contacts=96,
            max_dynamic_constraints=0,
        ),
        show_viewer=False,
    )
    weightless = gs.materials.Rigid(gravity_compensation=1, friction=_SLICK)
    robot = scene.add_entity(gs.morphs.MJCF(file=arm.mjcf), material=weightless)
    cartons = [
        scene.add_entity(
            gs.morphs.Box(size=tuple(size), pos=(1.5, 0.2 * index, 0.5)),
            material=gs.materials.Rigid(friction=1.0),
        )
        for index, size in enumerate(shelf.carton_sizes_m)
    ]
    # As one link, since each link costs time in every step even when it cannot move.
    slick = gs.materials.Rigid(friction=_SLICK)
    scene.add_entity(gs.morphs.MJCF(file=shelf.fixtures_mjcf), material=slick)
    scene.build(n_envs=batch)
    assert arm.motors
    each = [*range(len(arm.joints)), *[-1] * len(FINGERS)]
    effort = np.take(arm.motors.effort, each)
    robot.set_dofs_kp(np.take(arm.motors.stiffness, each))
    robot.set_dofs_kv(np.take(arm.motors.damping, each))
    robot.set_dofs_force_range(-effort, effort)
    return scene, robot, cartons


def _view(field: Any) -> NDArray[Any]:
    """The solver's own memory, environment first. Its getters and setters cost far more."""
    view: NDArray[Any] = qd_to_torch(field, transpose=True, copy=False).numpy()
    return view
