#!/bin/bash -eu
# A harness rewrites the project's source as it is imported, so the source is shipped and not frozen by PyInstaller.
kit="$SRC/project/.clusterfuzzlite"
python3 -m pip install --quiet --target "$OUT/packages" -r "$kit/requirements.txt"
mkdir -p "$OUT/project"
tar -C "$SRC/project" --exclude=.git --exclude=.env -cf - . | tar -C "$OUT/project" -xf -

for harness in "$kit"/*_fuzzer.py; do
    name="$(basename "$harness" .py)"
    cat >"$OUT/$name" <<WRAPPER
#!/bin/sh
# LLVMFuzzerTestOneInput, by which the runner knows a fuzz target.
here="\$(cd "\$(dirname "\$0")" && pwd)"
copy="\$(mktemp -d)/project"
cp -R "\$here/project" "\$copy" && cd "\$copy" || exit
PYTHONPATH="\$here/packages" exec python3 ".clusterfuzzlite/$name.py" "\$@"
WRAPPER
    chmod +x "$OUT/$name"
    if compgen -G "$kit/corpus/$name/*" >/dev/null; then
        python3 -m zipfile -c "$OUT/${name}_seed_corpus.zip" "$kit/corpus/$name"/*
    fi
done
