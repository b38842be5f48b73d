//! Writes a launch file again with new expectations. Only the objects on the way to a buffer are
//! taken apart; all else, the long lists above all, is copied as text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Contents, LaunchFile, Outcome};

#[derive(Serialize)]
#[serde(untagged)]
enum Json<'a> {
    Text(&'a RawValue),
    Object(BTreeMap<String, Json<'a>>),
    List(Vec<Json<'a>>),
    Elements(&'a Contents),
}

impl LaunchFile {
    /// The same file, with each buffer expecting what the launches left in it. `None` if an object
    /// was written as a list of its fields.
    pub fn expecting(&self, outcomes: &[Outcome]) -> Option<String> {
        let mut file = Json::Text(&self.json);
        for (index, (launch, outcome)) in self.launches.iter().zip(outcomes).enumerate() {
            for (buffer, contents) in launch.buffers.iter().zip(&outcome.buffers) {
                let mut argument = file.item("launches", index)?.item("args", buffer.path[0])?;
                for &field in &buffer.path[1..] {
                    argument = argument.item("struct", field)?;
                }
                argument.fields()?.insert("expect".into(), Json::Elements(contents));
            }
        }
        Some(serde_json::to_string(&file).ok()? + "\n")
    }
}

impl<'a> Json<'a> {
    fn fields(&mut self) -> Option<&mut BTreeMap<String, Json<'a>>> {
        if let Json::Text(text) = *self {
            let fields = BTreeMap::<String, &RawValue>::deserialize(text).ok()?;
            *self =
                Json::Object(fields.into_iter().map(|(key, it)| (key, Json::Text(it))).collect());
        }
        if let Json::Object(fields) = self { Some(fields) } else { None }
    }

    /// An item of the list under `key`.
    fn item(&mut self, key: &str, index: usize) -> Option<&mut Json<'a>> {
        let list = self.fields()?.get_mut(key)?;
        if let Json::Text(text) = *list {
            *list = Json::List(Vec::deserialize(text).ok()?.into_iter().map(Json::Text).collect());
        }
        if let Json::List(items) = list { items.get_mut(index) } else { None }
    }
}
