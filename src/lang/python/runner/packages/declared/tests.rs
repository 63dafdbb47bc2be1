use super::*;

fn read(folder: &str, files: &[(&str, &[u8])]) -> anyhow::Result<Declared> {
    let root = tempfile::tempdir()?;
    for (name, content) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())?;
        std::fs::write(path, content)?;
    }
    Ok(Declared::read(&Project::read(root.path())?, folder, &BTreeMap::new())?)
}

fn lines(requirements: &[Requirement]) -> Vec<String> {
    let mut lines: Vec<_> = requirements.iter().map(ToString::to_string).collect();
    lines.sort();
    lines
}

#[test]
fn a_checkout_chooses_no_index_address_or_file() -> anyhow::Result<()> {
    let list = b"--index-url https://index.invalid\r\nFlask == 3.0 \\\n --hash=sha256:00  # pinned\n-e .\n--pre\n\
        evil @ https://host.invalid/evil.whl\nevil.tar.gz\n-r more.txt\n-r ../../etc/passwd\n\
        -e git+https://host.invalid/fork.git@main#egg=Fork_Of\n";
    let declared = read("", &[("requirements.txt", list), ("more.txt", b"a[x]>=1.*; python_version<'4'")])?;
    assert_eq!(lines(&declared.required), ["a[x]>=1; python_version<'4'", "evil", "flask==3.0", "fork-of"]);
    assert_eq!(declared.sources.keys().collect::<Vec<_>>(), ["evil", "fork-of"]);
    assert_eq!(declared.index.as_deref(), Some("https://index.invalid"));
    assert!(declared.departures.iter().any(|one| one.contains("passwd")));
    Ok(())
}

#[test]
fn reads_every_usual_place() -> anyhow::Result<()> {
    let pyproject =
        b"[project]\nname='own'\ndependencies=['b>=2']\noptional-dependencies={db=['x'],prod=['own[db]']}\n\
        [dependency-groups]\ndev=['y']\nserver=[{include-group='base'}]\nbase=['h']\n\
        [tool.poetry.dependencies]\npython='^3.9'\nc='^0.4.1'\nd={version='~1.2',python='<4'}\n\
        [tool.setuptools.dynamic]\ndependencies={file='deps.in'}";
    let declared = read(
        "",
        &[
            ("requirements.txt", b"\xff\xfea\0=\0=\x001\0"),
            ("requirements-dev.txt", b"pytest"),
            ("requirements-redis.txt", b"redis"),
            ("pyproject.toml", pyproject),
            ("deps.in", b"i"),
            ("Pipfile", b"[packages]\ne='*'"),
            ("setup.cfg", b"[options]\ninstall_requires =\n    f<3\nzip_safe = no"),
            ("setup.py", b"NEEDS = ['g']\nsetup(name='x', install_requires=NEEDS)"),
        ],
    )?;
    let d = "d>=1.2,==1.2.*; python_full_version < '4'";
    assert_eq!(
        lines(&declared.required),
        ["a==1", "b>=2", "c>=0.4.1,==0.4.*", d, "e", "f<3", "g", "h", "i", "own[db]", "x"]
    );
    assert!(["pytest", "redis", "y"].iter().all(|name| declared.optional.iter().any(|one| one.name == *name)));
    Ok(())
}

#[test]
fn each_kind_of_lock_gives_its_pins() -> anyhow::Result<()> {
    let locks: [(&str, &[u8]); 5] = [
        (
            "uv.lock",
            b"[[package]]\nname='A'\nversion='1.0'\n[[package]]\nname='own'\nversion='0'\nsource={virtual='.'}",
        ),
        ("poetry.lock", b"[[package]]\nname='a'\nversion='1.0'"),
        ("pdm.lock", b"[[package]]\nname='a'\nversion='1.0'"),
        ("pylock.toml", b"[[packages]]\nname='a'\nversion='1.0'"),
        ("Pipfile.lock", br#"{"default": {"a": {"version": "==1.0"}}}"#),
    ];
    for lock in locks {
        let declared = read("", &[lock, ("requirements.txt", b"a")])?;
        assert_eq!((lines(&declared.constraints), declared.lock.as_deref()), (vec!["a==1.0".to_owned()], Some(lock.0)));
        let stale = read("", &[lock, ("requirements.txt", b"a>=2")])?;
        assert!(stale.constraints.is_empty() && stale.departures[0].contains("a==1.0"));
    }
    Ok(())
}

#[test]
fn a_dockerfile_chooses_lists_extras_and_the_interpreter() -> anyhow::Result<()> {
    let dockerfile = b"ARG PY=3.10\nFROM python:${PY}-slim\nRUN pip install --no-cache-dir -r /tmp/deploy/pg.txt \\\n '.[ldap]' b==2 && ls";
    let pyproject = b"[project]\nname='own'\noptional-dependencies={ldap=['c'],other=['d']}";
    let declared = read("", &[("Dockerfile", dockerfile), ("deploy/pg.txt", b"a"), ("pyproject.toml", pyproject)])?;
    assert_eq!(
        (lines(&declared.required), declared.python.minor),
        (["a", "b==2", "c"].map(String::from).into(), Some(10))
    );
    Ok(())
}

#[test]
fn members_bring_their_folders_and_their_requirements() -> anyhow::Result<()> {
    let web = b"[project]\nname='web'\ndependencies=['lib','far','private']\n\
        [tool.uv.sources]\nlib={workspace=true}\nfar={path='../../tests/far'}\nprivate={index='ours'}\n\
        [[tool.uv.index]]\nname='ours'\nurl='https://index.invalid'\nexplicit=true";
    let declared = read(
        "services/web/src",
        &[
            ("services/web/pyproject.toml", web),
            ("libs/one/pyproject.toml", b"[project]\nname='Lib'\ndependencies=['a']"),
            ("libs/one/src/lib/__init__.py", b""),
            ("tests/far/pyproject.toml", b"[tool.poetry]\nname='far'"),
        ],
    )?;
    let members: Vec<_> =
        declared.members.iter().map(|one| format!("{} {}", one.name, one.module_folders[0])).collect();
    assert_eq!(members, ["web services/web", "lib libs/one/src", "far tests/far"]);
    assert!(declared.required.iter().any(|one| one.name == "a"));
    assert_eq!(
        declared.sources.into_iter().collect::<Vec<_>>(),
        [("private".into(), Source::Index("https://index.invalid".into()))]
    );
    Ok(())
}

#[test]
fn a_manifest_that_does_not_parse_is_an_error_with_its_line() {
    let broken: [(&str, &[u8]); 4] = [
        ("pyproject.toml", b"[project]\nname = \n"),
        ("pyproject.toml", b"[project]\ndependencies = ['flask=2']\n"),
        ("requirements.txt", b"flask\n<<<<<<< HEAD\n"),
        ("Pipfile.lock", b"{\n,}"),
    ];
    for file in broken {
        let error = read("", &[file]).err().unwrap().to_string();
        assert!(error.contains(&format!("{}: line 2", file.0)), "{error}");
    }
}
