import polars as pl
import pytest

from boxwrench.end_models.views import view
from boxwrench.task import Rows

TEXT = "We found that in old mice aspirin strongly inhibits COX-1 but not its twin at all"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("around", "that in old mice ent2 strongly inhibits ent1 but not its twin"),
        ("phrase", "that in old mice Y strongly inhibits X but not its twin"),
        ("between", "ent2 strongly inhibits ent1"),
        ("stems", "lin lold lmice mstron minhib rbut rnot rits n2"),
        ("beside1", "strongly inhibits ent but not"),
        ("beside2", "old mice ent strongly inhibits"),
    ],
)
def test_a_relation_is_read_from_where_its_entities_stand(name, expected):
    frame = pl.DataFrame({"text": [TEXT], "span1": [[52, 57]], "span2": [[26, 33]]})
    assert view(Rows(frame, "relation"), name).to_list() == [expected]
