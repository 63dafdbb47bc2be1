from oraculum_runtime import Harness, Sink, oracles
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.search.neighbours import neighbours, widen


def test_neighbours_keep_the_marker_and_get_past_simple_filters() -> None:
    near = list(neighbours("x' OR orqmark='x"))
    assert all("orqmark" in text for text in near)
    assert {"x'/**/OR/**/orqmark='x", "x' or orqmark='x", "x' OORR orqmark='x"} <= set(near)
    assert "../orqmark" in {text.replace("../", "") for text in neighbours("../orqmark")}


def test_a_saved_proof_widens_the_harnesss_probes() -> None:
    harness = Harness([], Sink(), oracles.Sql())
    widen(harness, [["orqword", "x' OR orqmark='x"]])
    assert "x'/**/OR/**/orqmark='x" in harness.spec.oracle.probes(Observation())
