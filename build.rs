fn main() {
    // `include_dir!` does not tell Cargo about files that are added to these folders.
    for folder in ["src/runtime", "examples/demo", "prompts"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
