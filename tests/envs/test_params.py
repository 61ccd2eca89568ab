import jax
import numpy as np
import pytest

from arcade_jax.errors import InputError, require_whole


@pytest.fixture
def params(counting_env):
    return counting_env.default_params


def test_values_take_their_fields_dtypes(params):
    changed = params.replace(limit=100.0, pay=-2)
    assert (changed.limit, changed.pay, params.limit) == (100, -2, 5)
    assert (changed.limit.dtype, changed.pay.dtype) == (np.int32, np.float32)


def test_traced_values_and_arrays_are_accepted(params):
    assert jax.jit(lambda pay: params.replace(pay=pay))(1).pay.dtype == np.float32
    assert params.replace(limit=np.array([1, 2])).limit.tolist() == [1, 2]


def test_an_unknown_name_gets_a_hint(params):
    with pytest.raises(InputError, match="'limt'; did you mean 'limit'"):
        params.replace(limt=3)


@pytest.mark.parametrize("value", [0, 101, 2.5, 2**70, "3", None, [1, 0]])
def test_a_bad_whole_number_is_refused(params, value):
    with pytest.raises(InputError, match="limit must be a whole number from 1 to 100"):
        params.replace(limit=value)


@pytest.mark.parametrize("value", [2.5, np.nan, -np.inf])
def test_a_bad_number_is_refused(params, value):
    with pytest.raises(InputError, match="pay must be a number from -2 to 2"):
        params.replace(pay=value)


@pytest.mark.parametrize("value", [0, 17, 4.0, True, "4", None])
def test_an_option_must_be_an_int_in_its_range(value):
    for bound in (1, 16):
        require_whole("skip", bound, 1, 16)
    with pytest.raises(InputError, match="skip must be a whole number from 1 to 16"):
        require_whole("skip", value, 1, 16)
