from datetime import datetime, time, timedelta

import pytest

from ragenta.workers.io.cells import displayed


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (None, "0.00", ""),
        (True, "General", "TRUE"),
        (1.1, "0.00", "1.10"),
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (7, "000", "007"),
        (0.125, "0%", "13%"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$(1,234.50)"),
        (30, '0 "days"', "30 days"),
        (datetime(1953, 5, 4), "d mmmm yyyy", "4 May 1953"),
        (datetime(1953, 5, 4), "mm-dd-yy", "1953-05-04"),
        (time(14, 24), "h:mm AM/PM", "2:24 PM"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
        (1e300, "0.00", "1e+300"),
    ],
)
def test_a_cell_reads_as_it_is_shown(value, number_format, shown):
    assert displayed(value, number_format) == shown
