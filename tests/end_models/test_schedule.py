import msgspec
import pytest

from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.schedule import read_schedule
from boxwrench.errors import BoxwrenchError


def schedule(max_steps=None, **options):
    return read_schedule(EndModelSettings(max_steps=max_steps, options=options))


def test_the_paper_protocol_has_the_published_values():
    published = {
        "learning_rate": 2e-5,
        "head_learning_rate": None,
        "weight_decay": 1e-4,
        "batch_size": 32,
        "max_gradient_norm": 1,
        "warmup_share": 0,
        "dropout": 0.1,
        "pooling": "pooler",
        "token_limit": 512,
        "clean_steps": 6_000,
        "score_every": 10,
        "patience": 100,
        "teacher_every": 400,
    }
    assert published.items() <= msgspec.structs.asdict(schedule(protocol="paper")).items()


def test_the_step_limit_shortens_every_stage_and_lengthens_none():
    limited = schedule(max_steps=500, protocol="paper", clean_steps=20)
    assert (limited.weak_steps, limited.refine_steps, limited.clean_steps) == (500, 500, 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batchsize": 8}, "Did you mean 'batch_size'"),
        ({"method": "COSINE2"}, "Did you mean 'cosine'"),
        ({"protocol": ["long"]}, "'short', 'paper'"),
        ({"batch_size": 0}, "batch_size"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"max_steps": 0}, "at least 1"),
        ({"search": {"batch_size": [16, 16, "big"]}}, "batch_size cannot be .big"),
        ({"search": {"batch_size": []}}, "no value"),
        ({"search": {"token_limit": [64]}}, "same for all seeds"),
        ({"search": {"dropout": [0.1]}, "dropout": 0.2}, "also set"),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(BoxwrenchError, match=message):
        schedule(**options)


def test_each_seed_draws_from_the_grid_whatever_its_order():
    grid = {"learning_rate": [2e-5, 3e-5, 5e-5], "batch_size": [16, 32], "dropout": 0.2}

    def draws(grid):
        settings = EndModelSettings(options={"protocol": "paper", "search": grid})
        return [read_schedule(settings, seed) for seed in range(60)]

    assert len({(s.learning_rate, s.batch_size, s.dropout) for s in draws(grid)}) == 6
    assert draws(dict(reversed(grid.items()))) == draws(grid)
