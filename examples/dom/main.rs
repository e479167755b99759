//! A document with parent pointers and listeners, behind handles that have no lifetimes. It is saved as JSON, loaded
//! again, and freed when its last handle goes.
//!
//! `cargo run --example dom --features serde`

#![forbid(unsafe_code)]

mod handles;
mod tree;

use handles::{Document, DomError, Element};
use std::error::Error;
use tree::live_nodes;
use uuid::Uuid;

const LIST: Uuid = Uuid::from_u128(0x6f1d_2c3a_9b4e_4d70_8a55_0c1e_7f3b_92d4);

fn texts(list: &Element) -> Vec<String> {
    list.children().iter().map(Element::text).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let document = Document::new();
    let (list, status) = (document.create("ul"), document.create("p"));
    document.top().append(&list)?;
    document.top().insert(0, &status)?;
    document.identify(&list, LIST)?;
    list.set_attribute("class", "shopping");
    for text in ["tea", "bread", "salt", "apples"] {
        let item = document.create("li");
        item.set_text(text);
        list.append(&item)?;
    }
    list.sort_children_by_text();
    assert_eq!(list.append(&document.top()), Err(DomError::OwnAncestor));
    assert_eq!([document.toggle(&list)?, document.toggle(&list)?], [true, false]);

    let shown = status.downgrade();
    list.listen("click", move |item| {
        item.remove();
        shown.upgrade().inspect(|status| status.set_text(&format!("bought {}", item.text())));
    });
    list.children()[1].dispatch("click");
    assert_eq!(status.text(), "bought bread");
    document.collect();
    assert_eq!(live_nodes(), 6, "the item that was removed is freed");

    let json = document.to_json()?;
    println!("{json}");
    let copy = Document::from_json(&json)?;
    let copied_list = copy.find(LIST).ok_or("the list has lost its id")?;
    println!("{:?}", copy.top());
    assert_eq!(texts(&copied_list), ["apples", "salt", "tea"]);
    assert_eq!(copied_list.parent(), Some(copy.top()));
    assert_eq!(list.append(&copied_list), Err(DomError::OtherDocument));

    drop((copy, copied_list, document, status));
    assert_eq!(texts(&list), ["apples", "salt", "tea"], "one element keeps its document");
    drop(list);
    assert_eq!(live_nodes(), 0);
    println!("every node is freed");
    Ok(())
}
