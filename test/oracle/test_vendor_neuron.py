import pytest

from utils.vendors import neuron

LOG = """\
PyTorch Neuron release [3]
Added **limited** support for new operators:
* ``aten::back``: unlike ``aten::mentioned``

PyTorch Neuron Release [2]
Remove support for operators:
-  ``aten::back``
-  ``aten::gone``: too slow
-  ``aten::helper``: a function, not an operator

PyTorch Neuron Release [1]
Added support for new operators:
- ``aten::back``
- ``aten::gone``
- ``aten::helper``
- ``prim::Constant``
"""


def test_the_newest_release_decides():
    assert neuron.replay(LOG) == {"back": True, "gone": False}


def test_an_unknown_kind_of_list_is_an_error():
    with pytest.raises(SystemExit):
        neuron.replay(LOG + "Deprecated operators:\n- ``aten::old``\n")
