//! Parses, reads, writes and drops a document of a hundred records.

fn main() {
    let record = |id: usize| {
        format!(
            r#"{{"id": {id}, "name": "Customer number {id}", "active": true, "balance": {id}.25,
                "tags": ["retail", "newsletter"], "address": {{"street": "{id} Mill Lane", "city": "Leeds"}}}}"#
        )
    };
    let text: String = format!("[{}]", (0..100).map(record).collect::<Vec<String>>().join(","));
    let mut written: usize = 0;
    for _ in 0..50 {
        let document: json::JsonValue = json::parse(std::hint::black_box(&text)).expect("valid JSON");
        written += document.dump().len() + usize::from(document[7]["address"]["city"] == "Leeds");
    }
    println!("{written}");
}
