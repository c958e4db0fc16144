from support.fake_model import model  # noqa: F401
