import numpy as np

from dataflows.diagnosis.tables import table_of


def test_a_row_in_which_nothing_is_seen_does_not_change_what_the_others_name():
    task = {"target": np.array(["rice", "tea"], dtype=object)}
    seen = {
        "name": np.array([["tea", "rice"], ["", ""]], dtype=object),
        "yaw_rad": np.array([[0.1, 0.2], [np.nan, np.nan]]),
    }
    table = table_of({"task": task, "seen": seen}, 2)
    assert table.names == ("seen yaw_rad",)
    np.testing.assert_array_equal(table.values, [[0.2], [np.nan]])
