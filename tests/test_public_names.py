import pkgutil

import boxwrench


def test_no_public_name_is_also_a_submodule_which_would_replace_it_once_imported():
    submodules = {module.name for module in pkgutil.iter_modules(boxwrench.__path__)}
    assert not submodules & set(boxwrench.__all__)
    assert all(callable(getattr(boxwrench, name)) for name in boxwrench.__all__)
