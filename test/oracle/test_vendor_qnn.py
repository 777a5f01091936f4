import pytest

from utils.vendors import qnn


def test_reads_registrations_and_skips_comments():
    source = """
      CreateSimpleOpBuilder("Add", *this);
      // CreateSimpleOpBuilder("Erf", *this);
      { CreatePoolOpBuilder("MaxPool", *this); }
    """
    assert qnn.registered(source) == {"Add", "MaxPool"}


def test_stops_at_a_registration_of_another_form():
    with pytest.raises(SystemExit):
        qnn.registered("CreateSimpleOpBuilder(name, *this);")
