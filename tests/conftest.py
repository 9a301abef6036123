import pytest
from models import hurry


@pytest.fixture
def hurried(monkeypatch):
    """For a test that runs SQL problems, and is not about how well they are searched."""
    hurry(monkeypatch.setattr)
