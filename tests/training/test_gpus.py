"""What training makes of GPUs that Ray counts and torch cannot use, and of those that are yet to come."""

import pytest
import torch

from stepsmith.distributed.cluster import ClusterSettings, session
from stepsmith.errors import UserError
from stepsmith.training.settings import TrainSettings

HERE, CLUSTER = ClusterSettings(), ClusterSettings(address="head:6379")


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use this machine's GPU")
def test_a_gpu_that_torch_cannot_use_is_named_before_training_starts_and_one_to_come_is_awaited(monkeypatch, capsys):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
    with session(HERE):
        from stepsmith.training import gpus

        assert gpus.gpus_per_worker(TrainSettings(), HERE) == 0
        assert "Training takes the CPU, as torch cannot use the GPU" in capsys.readouterr().err
        for settings, where in [(TrainSettings(gpus_per_worker=1), HERE), (TrainSettings(), CLUSTER)]:
            with pytest.raises(UserError, match=r"torch cannot use the GPU: .*(driver|CUDA)"):
                gpus.gpus_per_worker(settings, where)

        monkeypatch.setattr(gpus, "_fault", lambda: None)
        monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 1})
        assert gpus.gpus_per_worker(TrainSettings(), CLUSTER) == 0
        assert "The cluster has no GPU" in capsys.readouterr().err
        monkeypatch.setattr(gpus.state, "get_max_resources_from_cluster_config", lambda: {"CPU": 192, "GPU": 8})
        assert gpus.gpus_per_worker(TrainSettings(workers=6), CLUSTER) == 1
        assert "Waiting for a node with a GPU" in capsys.readouterr().err
