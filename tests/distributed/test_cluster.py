import pytest

from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.errors import UserError
from stepsmith.settings import checked


def test_distribute_is_read_under_its_earlier_name_too():
    assert checked(ClusterSettings, {"spread": False}, "cluster") == ClusterSettings(distribute=False)
    with pytest.raises(UserError, match="give only `distribute`"):
        checked(ClusterSettings, {"spread": False, "distribute": True}, "cluster")
