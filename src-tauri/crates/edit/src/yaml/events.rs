//! libyaml's parser behind a safe iterator. Go's YAML reader is a port of libyaml, so both take the same layouts.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use libyaml_rs::{
    self as sys, yaml_event_t, yaml_event_type_t as Type, yaml_parser_t, yaml_scalar_style_t,
};

/// The events of a text, up to its end or the first error.
pub(super) struct Events<'t> {
    /// On the heap and never borrowed, since it points to itself.
    parser: *mut yaml_parser_t,
    has_ended: bool,
    text: PhantomData<&'t str>,
}

pub(super) struct ParseEvent {
    pub(super) data: EventKind,
    pub(super) anchor: Option<String>,
    /// In bytes, with any anchor and tag.
    pub(super) range: Range<usize>,
    /// From 1.
    pub(super) line: usize,
}

pub(super) enum EventKind {
    Scalar(String, ScalarStyle),
    Alias(String),
    ListStart { is_flow: bool },
    MappingStart { is_flow: bool },
    CollectionEnd,
    DocumentEnd,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScalarStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

/// Its message never quotes the text.
pub(super) struct SyntaxError {
    pub(super) message: String,
    pub(super) offset: usize,
}

impl<'t> Events<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let parser = Box::into_raw(Box::<yaml_parser_t>::new_uninit()).cast();
        // SAFETY: initialising fills the parser and cannot fail, and `text` outlives it.
        unsafe {
            let _ = sys::yaml_parser_initialize(parser);
            sys::yaml_parser_set_encoding(parser, sys::yaml_encoding_t::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        }
        Self { parser, has_ended: false, text: PhantomData }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised and at rest, and its messages are null or static strings.
        let (parser, words) = unsafe {
            let parser = &*self.parser;
            (parser, [string(parser.problem.cast()), string(parser.context.cast())])
        };
        let offset = match parser.error {
            sys::yaml_error_type_t::YAML_READER_ERROR => parser.problem_offset,
            // The token's start, since an unclosed quote is noticed only at the end of the text.
            sys::yaml_error_type_t::YAML_SCANNER_ERROR => parser.context_mark.index,
            _ => parser.problem_mark.index,
        };
        let words: Vec<_> = words.into_iter().flatten().collect();
        SyntaxError { message: words.join(" "), offset: offset as usize }
    }
}

impl Iterator for Events<'_> {
    type Item = Result<ParseEvent, SyntaxError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let mut raw = MaybeUninit::<yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. On success it fills the event, which is copied and then freed once.
        unsafe {
            if !sys::yaml_parser_parse(self.parser, raw.as_mut_ptr()).ok {
                self.has_ended = true;
                return Some(Err(self.error()));
            }
            self.has_ended = raw.assume_init_ref().type_ == Type::YAML_STREAM_END_EVENT;
            let event = copy(raw.assume_init_ref());
            sys::yaml_event_delete(raw.as_mut_ptr());
            Some(Ok(event))
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made the parser from such a box, and nothing uses it after this.
        unsafe {
            sys::yaml_parser_delete(self.parser);
            drop(Box::from_raw(self.parser.cast::<MaybeUninit<yaml_parser_t>>()));
        }
    }
}

/// # Safety
///
/// The parser has filled `raw`, and it has not been freed.
unsafe fn copy(raw: &yaml_event_t) -> ParseEvent {
    // SAFETY: the type says which member of the union is set, and a scalar has `length` bytes.
    let (data, anchor) = unsafe {
        match raw.type_ {
            Type::YAML_SCALAR_EVENT => {
                let scalar = raw.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let value = String::from_utf8_lossy(bytes).into_owned();
                (EventKind::Scalar(value, style(scalar.style)), string(scalar.anchor.cast()))
            }
            Type::YAML_ALIAS_EVENT => {
                (EventKind::Alias(string(raw.data.alias.anchor.cast()).unwrap_or_default()), None)
            }
            Type::YAML_SEQUENCE_START_EVENT => {
                let start = raw.data.sequence_start;
                let is_flow = start.style == sys::yaml_sequence_style_t::YAML_FLOW_SEQUENCE_STYLE;
                (EventKind::ListStart { is_flow }, string(start.anchor.cast()))
            }
            Type::YAML_MAPPING_START_EVENT => {
                let start = raw.data.mapping_start;
                let is_flow = start.style == sys::yaml_mapping_style_t::YAML_FLOW_MAPPING_STYLE;
                (EventKind::MappingStart { is_flow }, string(start.anchor.cast()))
            }
            Type::YAML_SEQUENCE_END_EVENT | Type::YAML_MAPPING_END_EVENT => {
                (EventKind::CollectionEnd, None)
            }
            Type::YAML_DOCUMENT_END_EVENT => (EventKind::DocumentEnd, None),
            _ => (EventKind::Other, None),
        }
    };
    let range = raw.start_mark.index as usize..raw.end_mark.index as usize;
    ParseEvent { data, anchor, range, line: raw.start_mark.line as usize + 1 }
}

/// # Safety
///
/// `text` is null, or ends with a zero byte.
unsafe fn string(text: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn style(style: yaml_scalar_style_t) -> ScalarStyle {
    match style {
        yaml_scalar_style_t::YAML_SINGLE_QUOTED_SCALAR_STYLE => ScalarStyle::SingleQuoted,
        yaml_scalar_style_t::YAML_DOUBLE_QUOTED_SCALAR_STYLE => ScalarStyle::DoubleQuoted,
        yaml_scalar_style_t::YAML_LITERAL_SCALAR_STYLE => ScalarStyle::Literal,
        yaml_scalar_style_t::YAML_FOLDED_SCALAR_STYLE => ScalarStyle::Folded,
        _ => ScalarStyle::Plain,
    }
}
