//! Header blocks, in HPACK (RFC 7541).

use std::io;

use loona_hpack::Decoder;
use loona_hpack::encoder::encode_integer;

use super::frame::{MAX_BLOCK, invalid_data};

/// Tells the peer that no table is used, which holds whatever size it goes on to allow.
const NO_TABLE: u8 = 0x20;
/// A field that nobody further on may put in a table either, since it may be a credential.
const NEVER_INDEXED: u8 = 0x10;
/// What HPACK counts for a field besides its name and value.
const FIELD_OVERHEAD: usize = 32;

pub(super) type Field = (Vec<u8>, Vec<u8>);

/// One connection's table, which follows the sender's.
pub(super) struct HpackReader(Decoder<'static>);

/// Writes every field in full, so that it need not follow the receiver's settings.
#[derive(Default)]
pub(super) struct HpackWriter {
    has_begun: bool,
}

impl HpackReader {
    pub(super) fn new() -> Self {
        let mut decoder = Decoder::new();
        decoder.set_max_allowed_table_size(MAX_BLOCK);
        Self(decoder)
    }

    pub(super) fn read(&mut self, block: &[u8]) -> io::Result<Vec<Field>> {
        // A few bytes can name a large entry of the table many times over.
        let (mut fields, mut size) = (Vec::new(), 0_usize);
        let keep = self.0.decode_with_cb(block, |name, value| {
            size = size.saturating_add(name.len() + value.len() + FIELD_OVERHEAD);
            if size <= MAX_BLOCK {
                fields.push((name.into_owned(), value.into_owned()));
            }
        });
        keep.map_err(invalid_data)?;
        if size > MAX_BLOCK {
            return Err(invalid_data("the headers unpack to over 1 MB"));
        }
        Ok(fields)
    }
}

impl HpackWriter {
    pub(super) fn write(&mut self, fields: &[Field]) -> Vec<u8> {
        // Some decoders refuse a block that holds nothing but the table's size.
        if fields.is_empty() {
            return Vec::new();
        }
        let mut block =
            if std::mem::replace(&mut self.has_begun, true) { Vec::new() } else { vec![NO_TABLE] };
        for (name, value) in fields {
            block.push(NEVER_INDEXED);
            for text in [name, value] {
                block.extend(encode_integer(text.len(), 7));
                block.extend(text);
            }
        }
        block
    }
}
