from starter.session import open_session


async def test_a_session_uses_the_cluster_that_the_environment_names(temporal_address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", f" {temporal_address} ")
    async with open_session(None) as session:
        assert (session.address, session.ui_url) == (temporal_address, None)
        assert not (session.environment.toban_home / "temporal").exists()
