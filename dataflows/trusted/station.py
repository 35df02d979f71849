"""The shelf scene as a lab would describe it to the camera verifier."""

from dataflows.judge.terms import Product, Station
from dataflows.trusted.shelf import CARTON_COLOURS, CARTON_NAMES, Shelf


def station_of(shelf: Shelf, depth_noise_m: float = Station.depth_noise_m) -> Station:
    """Nothing here depends on an episode."""
    facts = zip(CARTON_NAMES, CARTON_COLOURS.tolist(), shelf.carton_sizes_m.tolist(), strict=True)
    products = tuple(Product(name, tuple(colour), tuple(size)) for name, colour, size in facts)
    shifted_m = Station.shifted_m * shelf.carton_scale[0]
    return Station(shelf.tray, shelf.fixtures, products, shifted_m, depth_noise_m)
