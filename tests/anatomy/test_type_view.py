import pytest

import retivas
from retivas.anatomy.inputs import TYPE_DISC
from retivas.anatomy.type_maps import type_view


@pytest.mark.parametrize(("discs_across", "zoom"), [(5, 1.06), (8, 1)])
def test_only_a_narrow_field_is_shown_larger(photograph, discs_across, zoom):
    fundus = retivas.Fundus.of(photograph)
    usual, plain = (type_view(fundus, fundus.diameter / discs_across, size) for size in (0, 1))
    assert plain.diameter == pytest.approx(discs_across * TYPE_DISC, rel=0.03)
    assert usual.diameter == pytest.approx(zoom * plain.diameter, rel=0.005)
