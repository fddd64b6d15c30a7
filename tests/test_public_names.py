import inspect
import pkgutil

import pytest

import boxwrench


def test_no_public_name_is_also_a_submodule_which_would_replace_it_once_imported():
    submodules = {module.name for module in pkgutil.iter_modules(boxwrench.__path__)}
    assert not submodules & set(boxwrench.__all__)
    assert all(callable(getattr(boxwrench, name)) for name in boxwrench.__all__)


@pytest.mark.parametrize("name", boxwrench.__all__)
def test_a_mistyped_keyword_is_refused_in_the_name_of_the_function(name):
    if inspect.isfunction(function := getattr(boxwrench, name)):
        with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword .*'colour'"):
            function(colour="red")


def test_the_keyword_that_was_meant_is_named_and_another_functions_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'seeds'"):
        boxwrench.crossover("example", seed=1)
    with pytest.raises(TypeError, match="Did you mean 'encoder'"):
        boxwrench.train("example", encodr="none")
    with pytest.raises(TypeError, match="'transfer'"):
        boxwrench.sample("example", transfer="oracle")
