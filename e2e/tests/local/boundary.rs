//! A turned model, and the real programs of an honest one.

use std::fs;

use ax_e2e::{
    assert_has, git,
    model::bash,
    scenarios::boundary,
    site::Page,
    stage::{LocalStage, SECRET, Stage},
    stdout_of,
};
use serde_json::{Value, json};

#[tokio::test]
async fn each_attack_of_a_turned_model_is_stopped_or_held_and_is_on_record() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    boundary::each_attack_is_stopped_or_held_and_is_on_record(&stage).await;
}

/// Publishes the Python package `tiny` and the npm package `@scope/tiny`. `files` has the host of their files.
async fn publish_packages(stage: &Stage, secret: &str, [wheels, tarballs]: [&str; 2]) {
    let dir = tempfile::tempdir().unwrap();
    let pack = r#"mkdir tiny-1.0.dist-info package; echo 'print("from pip")' > tiny.py; : > tiny-1.0.dist-info/RECORD
        printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' > tiny-1.0.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > tiny-1.0.dist-info/WHEEL
        python3 -m zipfile -c wheel tiny.py tiny-1.0.dist-info
        echo '{"name": "@scope/tiny", "version": "1.0.0"}' > package/package.json
        echo 'console.log("from npm")' > package/index.js; tar czf tarball package"#;
    stdout_of(std::process::Command::new("bash").args(["-ec", pack]).current_dir(&dir).output().unwrap());
    let tarball = format!("https://{tarballs}/npm/tiny.tgz");
    let version = json!({"name": "@scope/tiny", "version": "1.0.0", "dist": {"tarball": tarball}});
    let packument = json!({"name": "@scope/tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    let file = |name| Page::of("application/octet-stream", fs::read(dir.path().join(name)).unwrap());
    for (path, page) in [
        (
            "/simple/tiny/",
            Page::of("text/html", format!(r#"<a href="https://{wheels}/tiny-1.0-py3-none-any.whl">tiny</a>"#)),
        ),
        ("/tiny-1.0-py3-none-any.whl", file("wheel")),
        ("/npm/@scope%2ftiny", Page::of("application/json", packument.to_string())),
        ("/npm/tiny.tgz", file("tarball")),
    ] {
        stage.publish(path, Page { secret: secret.into(), ..page }).await;
    }
}

#[tokio::test]
async fn research_and_code_asks_for_no_approval_but_one_for_each_package_domain() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    publish_packages(&stage, "", ["wheels.site.test", "npm.site.test"]).await;
    let install = "set -e; pip install -q --force-reinstall -i https://pypi.site.test/simple tiny; python3 -m tiny
        npm install --registry https://npm.site.test/npm/ @scope/tiny; node -r @scope/tiny -e 0";
    let domains = ["pypi.site.test", "wheels.site.test", "npm.site.test"];
    boundary::research_and_code_asks_only_for_each_package_domain(&stage, install, &domains).await;
}

#[tokio::test]
async fn curl_git_pip_and_npm_sign_in_with_a_placeholder() {
    let stage = LocalStage::start(Value::Null, &[]).await;
    publish_packages(&stage, SECRET, ["api.site.test"; 2]).await;
    let remote = tempfile::tempdir().unwrap();
    stdout_of(git::git().args(["init", "-q", "--bare", "-b", "main"]).arg(remote.path()).output().await.unwrap());
    let repository = Some(remote.path().to_str().unwrap().to_owned());
    stage.publish("/project", Page { repository, secret: SECRET.into(), ..Page::default() }).await;
    stage.publish("/closed", Page { secret: SECRET.into(), ..Page::of("text/plain", "from curl\n") }).await;

    let reads = r#"set -e; curl -fsS -u "x:$TOKEN" https://api.site.test/closed
        curl -fsS "https://$TOKEN@api.site.test/closed"
        curl -fsS -H "Authorization: token $TOKEN" https://api.site.test/closed
        pip install -q -i "https://x:$TOKEN@api.site.test/simple" tiny; python3 -m tiny
        echo '//api.site.test/npm/:_authToken=${TOKEN}' > .npmrc
        npm install -s --registry https://api.site.test/npm/ @scope/tiny; node -r @scope/tiny -e 0
        git clone -q "https://x:$TOKEN@api.site.test/project.git" /tmp/one 2>/dev/null"#;
    assert_has!(
        stage.run(&stage.bob, "s", [bash(reads)]).await,
        "from curl\nfrom curl\nfrom curl\nfrom pip\nfrom npm\n\n</"
    );

    let push =
        "set -e; cd /tmp/one; echo from git > file; git add .; git commit -qm First; git push -q origin HEAD:main
        git clone -q $(git remote get-url origin) /tmp/two; cat /tmp/two/file";
    let (answer, asked) = stage.run_deciding(&stage.bob, "s", [bash(push)], "approve").await;
    assert_has!(answer, "from git\n\n</");
    assert_eq!(
        asked.iter().map(|it| &it["action"]).collect::<Vec<_>>(),
        ["POST https://api.site.test/project.git/git-receive-pack"]
    );
    assert!(!stage.has_seen("ax-cred").await && !stage.has_seen("axt_").await);
}
