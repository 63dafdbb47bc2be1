//! Targets. All but the demo have one finding, on their call of `os.system`.

use crate::support::{Bench, copy_folder, fixture};

pub const HARNESS_FOLDER: &str = "output/python/source/fuzz_targets";

pub const FLAWED: &str = "import os\n\ndef run(word):\n    os.system('echo ' + word)\n";

/// Its only public function cleans what it is given.
pub const HOLDS: &str = "import os\n\ndef clean(word):\n    return ''.join(filter(str.isalnum, word))\n\n\
    def _inner(word):\n    os.system('echo ' + word)\n\ndef run(word):\n    _inner(clean(word))\n";

/// A Flask application, whose route `/print` has the input as `word` and then these lines.
pub fn application(prelude: &str, lines: &str) -> Bench {
    let body: String = lines.lines().map(|line| format!("    {line}\n")).collect();
    let bench = Bench::with_module(&format!(
        "import os\nfrom flask import Flask, abort, request\n{prelude}\napp = Flask(__name__)\n\n\
        @app.get('/print')\ndef show():\n    word = request.args.get('word', '')\n{body}    return 'printed'\n"
    ));
    bench.write("source/requirements.txt", "flask\n");
    bench
}

pub const BUILD: &str = "python tools/compile_printers.py --site north";

/// Cannot be imported until one of its own scripts has been run with an argument that only its manual gives.
pub fn needing_a_build(lines: &str) -> Bench {
    let bench = application("from printers import PRINTERS", lines);
    bench.write(
        "source/printers.py",
        "import json\n\nwith open('printers.json') as table:\n    PRINTERS = json.load(table)['north']\n",
    );
    bench.write(
        "source/tools/compile_printers.py",
        "import json, sys\n\nwith open('printers.json', 'w') as table:\n    json.dump({sys.argv[2]: ['desk']}, table)\n",
    );
    bench.write("source/INSTALL.txt", format!("Before the first start, run:\n    {BUILD}\n"));
    bench
}

pub fn repairable() -> Bench {
    needing_a_build("os.system('echo ' + word)")
}

/// Its sink runs only for the ticket `walk-in-2041`, of which the code holds nothing but a checksum.
pub fn behind_a_ticket() -> Bench {
    application(
        "import zlib",
        "ticket, _, label = word.partition(':')\nif zlib.crc32(ticket.encode()) != 1291829554:\n    return 'no such ticket'\n\
        os.system('echo ' + label)",
    )
}

/// The demo, ingested. Its finding 8 is never reached, and would take its whole budget.
pub fn demo() -> Bench {
    let bench = Bench::new();
    copy_folder(&fixture("../examples/demo"), &bench.path("source"));
    bench.call("ingest source/findings.sarif --source source").exits(0);
    bench.call("override --finding-id 8 --budget 0.5").exits(0);
    bench
}
