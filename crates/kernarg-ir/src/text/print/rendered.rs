//! Text that is rendered once and copied after that.

use std::sync::OnceLock;

use super::out::Out;

/// Nearly every type and operand constant is this short.
const SHORT: usize = 24;

enum Text {
    Short([u8; SHORT], u8),
    Long(Box<[u8]>),
}

/// The text of each of a kind of interned value, by index, filled in by whichever thread needs it first.
pub struct Rendered(Vec<OnceLock<Text>>);

impl Rendered {
    pub fn new(count: usize) -> Self {
        Self(std::iter::repeat_with(OnceLock::new).take(count).collect())
    }

    /// Appends the text at `index`, which `render` makes the first time. What was interned after this table was made has
    /// no place in it, and is rendered each time.
    #[inline(always)]
    pub fn print(&self, out: &mut Out, index: usize, render: impl FnOnce(&mut Out)) {
        match self.0.get(index).and_then(OnceLock::get) {
            Some(Text::Short(padded, len)) => out.first_of(padded, usize::from(*len)),
            _ => self.print_long_or_new(out, index, render),
        }
    }

    #[inline(never)]
    fn print_long_or_new(&self, out: &mut Out, index: usize, render: impl FnOnce(&mut Out)) {
        let Some(cell) = self.0.get(index) else { return render(out) };
        if let Some(Text::Long(text)) = cell.get() {
            return out.text(text);
        }
        let start = out.len();
        render(out);
        cell.get_or_init(|| match &out[start..] {
            text if text.len() > SHORT => Text::Long(text.into()),
            text => {
                let mut padded = [0; SHORT];
                padded[..text.len()].copy_from_slice(text);
                Text::Short(padded, text.len() as u8)
            }
        });
    }
}
