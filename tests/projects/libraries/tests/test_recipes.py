from textkit.recipes import run_recipe


def test_a_step_runs(capfd):
    run_recipe("recipe v7\nboil")
    assert capfd.readouterr().out == "boil\n"
