//! OpenAPI documents as tools, and the requests that a server sees.

use ax_e2e::{
    assert_has,
    model::call,
    samples,
    site::{Hit, Page},
    stage::{LocalStage, call_tool},
};
use serde_json::{Value, json};

async fn start() -> LocalStage {
    LocalStage::start(json!({"execution": "FastPath", "sandbox": {"warm": 0}}), &[]).await
}

/// Makes the skill `x` of one document, which is in the repository.
async fn install(stage: &LocalStage, document: &str, auth: Value) {
    stage
        .ada
        .clone_agent()
        .await
        .push("skills/x/spec", format!("{document}\n{}", " ".repeat(rand::random_range(0..999))))
        .await
        .unwrap();
    let values = if auth.is_null() { json!({}) } else { json!({"KEY": "name:pass word"}) };
    let api = json!({"spec": "./spec", "baseUrl": "https://rest.site.test/v1/", "auth": auth});
    let credentials = if auth.is_null() { json!([]) } else { json!([{"envName": "KEY", "scope": "agent"}]) };
    stage.push_skill("x", json!({"openapi": [api], "credentials": credentials, "run": rand::random::<u32>()})).await;
    stage.approve_skill("x", values).await.ok();
}

fn document(paths: Value) -> String {
    json!({"openapi": "3.0.3", "paths": paths}).to_string()
}

async fn answer(stage: &LocalStage, tool: &str, args: Value) -> String {
    stage.run(&stage.bob, &rand::random::<u64>().to_string(), [call_tool(tool, args)]).await
}

async fn sent(stage: &LocalStage, tool: &str, args: Value) -> Hit {
    assert_has!(answer(stage, tool, args).await, r#""method":"#);
    stage.hits().await.pop().unwrap()
}

fn without_ids(value: &mut Value) {
    for operation in
        value["paths"].as_object_mut().unwrap().values_mut().flat_map(|item| item.as_object_mut().unwrap().values_mut())
    {
        operation.as_object_mut().map(|operation| operation.remove("operationId"));
    }
}

#[tokio::test]
async fn every_operation_of_every_sample_is_a_tool_that_can_be_called_with_or_without_its_id() {
    let stage = start().await;
    for path in samples("openapi") {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut bare: Value = serde_yaml::from_str(&text).unwrap();
        without_ids(&mut bare);
        let items = bare["paths"].as_object().unwrap().values().flat_map(|item| item.as_object().unwrap().keys());
        let methods: Vec<String> = items
            .map(|key| key.to_uppercase())
            .filter(|key| ["GET", "PUT", "POST", "DELETE", "PATCH", "HEAD", "OPTIONS"].contains(&&**key))
            .collect();
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), bare.to_string()] {
            install(&stage, &text, Value::Null).await;
            let directory = stage.run(&stage.bob, "s", [call("describe_tools", json!({}))]).await;
            let names: Vec<&str> = directory
                .lines()
                .filter(|line| line.starts_with("api_x_"))
                .filter_map(|line| line.split(':').next())
                .collect();
            assert_eq!(names.len(), methods.len(), "{}: {directory}", path.display());
            for (name, method) in names.into_iter().zip(&methods) {
                assert!(
                    name.len() <= 64 && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_')),
                    "{name}"
                );
                let described = stage.run(&stage.bob, name, [call("describe_tools", json!({"names": [name]}))]).await;
                let tool: Value = serde_json::from_str(described.lines().nth(1).unwrap()).unwrap();
                assert!(!tool.to_string().contains("\"$ref\""), "{tool}");
                let required =
                    tool["input_schema"]["required"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
                let args =
                    required.map(|name| (name, if name == "body" { json!({"a": "b"}) } else { json!("v") })).collect();
                answer(&stage, name, args).await;
                assert_eq!(stage.hits().await.pop().unwrap().method, *method, "{name}");
            }
        }
    }
}

/// The specification's own table of examples.
#[tokio::test]
async fn each_style_is_written_as_the_specification_has_it() {
    let table = [
        ("path", "matrix", false, [";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"]),
        ("path", "matrix", true, [";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"]),
        ("path", "label", false, [".blue", ".blue,black,brown", ".R,100,G,200,B,150"]),
        ("path", "label", true, [".blue", ".blue.black.brown", ".R=100.G=200.B=150"]),
        ("path", "simple", false, ["blue", "blue,black,brown", "R,100,G,200,B,150"]),
        ("header", "simple", true, ["blue", "blue,black,brown", "R=100,G=200,B=150"]),
        ("query", "form", false, ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"]),
        ("query", "form", true, ["color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"]),
        ("query", "spaceDelimited", false, ["", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"]),
        ("query", "pipeDelimited", false, ["", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"]),
        ("query", "deepObject", true, ["", "", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"]),
        ("cookie", "form", false, ["color=blue", "color=blue,black,brown", ""]),
    ];
    let operation = |(at, (place, style, explode, _)): (usize, &(&str, &str, bool, _))| {
        let parameter = json!({"name": "color", "in": place, "style": style, "explode": explode});
        let path = if *place == "path" { format!("/{{color}}#{at}") } else { format!("/#{at}") };
        (path, json!({"get": {"operationId": at.to_string(), "parameters": [parameter]}}))
    };
    let stage = start().await;
    install(&stage, &document(table.iter().enumerate().map(operation).collect()), Value::Null).await;
    let values = [json!("blue"), json!(["blue", "black", "brown"]), json!({"R": 100, "G": 200, "B": 150})];
    for (at, (place, style, _, written)) in table.into_iter().enumerate() {
        for (value, expected) in values.iter().zip(written).filter(|(_, expected)| !expected.is_empty()) {
            let hit = sent(&stage, &format!("api_x_{at}"), json!({"color": value})).await;
            let seen = match place {
                "header" => &*hit.headers["color"],
                "cookie" => &hit.headers["cookie"],
                _ => hit.uri.strip_prefix("/v1/").unwrap().trim_start_matches('?'),
            };
            assert_eq!(seen, expected, "{place} {style}");
        }
    }
}

#[tokio::test]
async fn bodies_and_the_four_schemes_reach_the_server_and_an_argument_stays_in_its_place() {
    let post = |id: &str, kind: &str| json!({"post": {"operationId": id, "requestBody": {"content": {kind: {}}}}});
    let parameters =
        json!([{"name": "id", "in": "path"}, {"name": "id", "in": "query"}, {"name": "X-Note", "in": "header"}]);
    let paths = document(json!({
        "/a": post("json", "application/json"),
        "/b": post("form", "application/x-www-form-urlencoded"),
        "/c": post("parts", "multipart/form-data"),
        "/items/{id}": {"parameters": parameters, "get": {}},
    }));
    let stage = start().await;
    for (scheme, expected) in [
        ("bearer", r#""authorization":"Bearer name:pass word""#),
        ("basic", r#""authorization":"name:pass word""#),
        ("api_key_header", r#""x-api-key":"name:pass word""#),
        ("api_key_query", "/v1/items/1?api_key=name%3Apass%20word"),
    ] {
        install(&stage, &paths, json!({"scheme": scheme, "credential": "KEY"})).await;
        let echoed = answer(&stage, "api_x_get_items_id", json!({"id": 1, "_select": "tojson | ascii_upcase"})).await;
        assert!(echoed.to_uppercase().contains("[REDACTED]") && !echoed.to_uppercase().contains("PASS"), "{echoed}");
        assert_has!(json!(stage.hits().await.pop()), expected);
    }
    let body = json!({"body": {"a": "1 & 2", "b": ["x", "y"], "c": {"d": 1}}});
    assert_eq!(sent(&stage, "api_x_json", body.clone()).await.body, body["body"].to_string());
    assert_eq!(sent(&stage, "api_x_form", body.clone()).await.body, "a=1%20%26%202&b=x&b=y&c=%7B%22d%22%3A1%7D");
    assert_has!(
        sent(&stage, "api_x_parts", body).await.body,
        "name=\"c\"\r\nContent-Type: application/json\r\n\r\n{\"d\":1}\r\n--"
    );
    let hit = sent(&stage, "api_x_get_items_id", json!({"id": "a/b?c#d", "id_query": "&e=ü"})).await;
    assert_has!(hit.uri, "/v1/items/a%2Fb%3Fc%23d?id=%26e%3D%C3%BC&");
    for (args, cause) in [
        (json!({"id": ".."}), "can't be empty"),
        (json!({"id": "../../admin"}), "can't be empty"),
        (json!({"id": 1, "X-Note": "a\r\nHost: b"}), "must be one line"),
        (json!({"idd": 1}), "there is no argument `idd`"),
        (json!({}), "`id` is required"),
    ] {
        assert_has!(answer(&stage, "api_x_get_items_id", args).await, cause);
    }
}

#[tokio::test]
async fn a_schema_that_refers_to_itself_loads_and_an_outside_reference_or_swagger_is_explained() {
    let stage = start().await;
    let node = json!({"properties": {"next": {"$ref": "#/Node"}, "far": {"$ref": "https://docs.site.test/far.json"}}});
    let body = json!({"content": {"application/json": {"schema": {"$ref": "#/Node"}}}});
    let paths = json!({"/a": {"post": {"requestBody": body}, "get": {"parameters": [{"$ref": "file:///etc/passwd"}]}}});
    let spec = json!({"openapi": "3.1.0", "paths": paths, "Node": node}).to_string();
    stage.publish("/spec", Page::of("application/json", spec)).await;
    stage
        .push_skill(
            "y",
            json!({"openapi": [{"spec": "https://docs.site.test/spec", "baseUrl": "https://rest.site.test"}]}),
        )
        .await;
    stage.approve_skill("y", json!({})).await.ok();
    install(&stage, "swagger: '2.0'\npaths: {}", Value::Null).await;
    let described = stage
        .run(&stage.bob, "s", [call("describe_tools", json!({"names": ["api_y_post_a", "api_y_get_a", "api_x_a"]}))])
        .await;
    for expected in ["A Node, like the one", "far.json is refused", "no tool `api_y_get_a`", "npx swagger2openapi"] {
        assert_has!(described, expected);
    }
    assert_eq!(Vec::from_iter(stage.hits().await.into_iter().map(|hit| hit.uri)), ["/spec"]);
}
