//! What `kernarg explain` says about kernels, whether it learnt it from IR or from a binary.
//!
//! The model is the JSON: `docs/explain.schema.json` is derived from it. A fact that the input cannot supply is `None`.

mod causes;
mod html;
mod loads;
mod model;
mod picture;
mod summary;
mod text;

use std::io::{self, Write};

pub use causes::Cause;
pub(crate) use causes::input_title;
pub use loads::{Load, Loads};
pub use model::{
    Agprs, Arg, BetterOrder, EntryRegister, Finding, Gain, Kernel, Leftover, Need, Obstacle, Place, Report, UserSgprs,
    Warning,
};
pub use summary::{CauseCount, Summary};
pub use text::{Detail, MANY_KERNELS};

impl Report {
    /// The version of the JSON format. It changes when a key is removed or changes its meaning.
    pub const FORMAT_VERSION: u32 = 1;

    /// A report on these kernels.
    pub fn new(kernels: Vec<Kernel>) -> Self {
        Self { format_version: Self::FORMAT_VERSION, summary: Summary::of(&kernels), kernels }
    }

    /// Writes the report as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::style::write_json(self, out)
    }
}

#[cfg(all(test, feature = "schema"))]
mod tests {
    /// Run with `BLESS=1` to rewrite the file.
    #[test]
    fn the_published_schema_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/explain.schema.json");
        let generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
        let schema = serde_json::to_string_pretty(&generator.into_root_schema_for::<super::Report>()).unwrap() + "\n";
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == schema, "run this test with BLESS=1");
    }
}
