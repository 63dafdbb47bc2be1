fn main() {
    // `include_dir!` does not tell Cargo about files that are added to these folders.
    for folder in ["src/runtime", "src/lang/python/export/regression", "examples/demo", "prompts"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
