//! A model in the real workbench.

use std::sync::{Mutex, mpsc};

use crate::agent::repair;
use crate::provider::OpenAi;
use crate::pty::{Pty, oraculum};
use crate::script::{Move, Script};
use crate::server::{Ending, Server};
use crate::support::{Bench, eventually};
use crate::targets::{FLAWED, repairable};

fn open(bench: &Bench, server: &Server) -> Pty {
    let mut command = oraculum(&bench.path(""), &["scan.sarif", "--source", "source", "--model", OpenAi.model()]);
    command.env("OPENAI_BASE_URL", &server.address);
    let mut pty = Pty::start(command, 190, 60);
    pty.press("", "1 pending");
    pty
}

#[test]
fn one_key_goes_back_from_a_models_strategy_to_the_rules() {
    let server = Script { strategy: "return_value", ..Script::default() }.serve(OpenAi);
    let bench = Bench::with_module(FLAWED);
    let mut pty = open(&bench, &server);
    assert_eq!(server.count(), 0, "opening it asks nothing");
    pty.press("b", "openai/scripted overrules the rules");
    for text in
        ["return_value by openai/scripted", "- strategy: recorded_call", "+ strategy: return_value", "450 tokens"]
    {
        pty.press("", text);
    }
    pty.press("3", "strategy=\"recorded_call\"");
    pty.press("", "strategy=\"return_value\"");
    pty.press("1R", "now only the rules do");
    eventually("the rules' strategy is stored", || bench.report()[0]["strategy"] == "recorded_call");
    pty.press("u", "overrules the rules");
    pty.send("q");
    assert_eq!((pty.finish(), server.count()), (0, 3));
}

#[test]
fn the_agents_steps_are_shown_as_it_takes_them() {
    let reading = Move::Call("read_source", serde_json::json!({ "path": "INSTALL.txt" }));
    let (release, released) = mpsc::channel();
    let (released, answer) = (Mutex::new(released), Script::repairing([reading, repair()]).answers(OpenAi));
    let server = Server::start(move |heard| {
        if heard.last().contains("Before the first start") {
            released.lock().unwrap().recv().unwrap()
        }
        answer(heard)
    });
    let bench = repairable();
    let mut pty = open(&bench, &server);
    pty.press("a", "Agent: repairing the harness");
    pty.press("", "read_source INSTALL.txt");
    release.send(()).unwrap();
    pty.press("", "1 proved");
    pty.press("", "+ command: python tools/compile_printers.py");
}

#[test]
fn cancelling_ends_the_request() {
    let server = Server::playing([OpenAi.says("never ends").cut_at("ends", Ending::Stalled)]);
    let bench = Bench::with_module(FLAWED);
    let mut pty = open(&bench, &server);
    pty.press("a", "asking openai/scripted");
    eventually("the request came", || server.open() == 1);
    pty.send("\x18");
    eventually("the connection closed", || server.open() == 0);
    pty.send("q");
    assert_eq!((pty.finish(), server.count()), (0, 1));
}
