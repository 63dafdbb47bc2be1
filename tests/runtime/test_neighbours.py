from oraculum_runtime.search.neighbours import neighbours


def test_neighbours_keep_the_marker_and_get_past_simple_filters() -> None:
    near = list(neighbours("x' OR orqmark='x"))
    assert all("orqmark" in text for text in near)
    assert {"x'/**/OR/**/orqmark='x", "x' or orqmark='x", "x' OORR orqmark='x"} <= set(near)
    assert "../orqmark" in {text.replace("../", "") for text in neighbours("../orqmark")}
