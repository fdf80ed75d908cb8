//! The HTML around the data: one style sheet, one script, and a policy that allows nothing else.

use std::io::{self, BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use sha2::{Digest, Sha256};

macro_rules! join {
    ($folder:literal, $extension:literal: $($file:literal)+) => {
        concat!($(include_str!(concat!($folder, "/", $file, ".", $extension))),+)
    };
}

const TEMPLATE: &str = include_str!("page.html");

const STYLE: &str = join!("style", "css": "theme" "shell" "controls" "summaries" "tables" "charts" "source");

/// Each module comes after those that it imports.
const MODULES: &str = join!("script", "js":
    "data" "rows" "numbers" "format" "dom" "route" "palette" "tooltip" "surface" "controls"
    "table" "columns" "ranking" "inspector" "listing"
    "stacks" "branch" "flame-layout" "flame" "timeline-rows" "timeline" "timeline-card"
    "tab-overview" "tab-flame" "tab-functions" "tab-source" "tab-opcodes" "tab-threads" "tab-history" "main"
);

/// The modules as one. They share a scope then, so their imports can go.
fn script() -> String {
    let mut importing = false;
    let is_kept = |line: &&str| {
        let is_import = importing || line.starts_with("import ");
        importing = is_import && !line.ends_with(';');
        !is_import
    };
    MODULES.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

/// Writes the page. The data goes in as gzipped JSON in base 64, so no name in it can be taken for markup.
pub(super) fn write(data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    // A browser hashes the text after it has turned CRLF, which a checkout may have, into LF.
    let (style, script) = (STYLE.replace('\r', ""), script());
    let hash = |text: &str| STANDARD.encode(Sha256::digest(text));
    for (index, part) in TEMPLATE.split('@').enumerate() {
        match part {
            markup if index % 2 == 0 => out.write_all(markup.as_bytes())?,
            "style-hash" => out.write_all(hash(&style).as_bytes())?,
            "script-hash" => out.write_all(hash(&script).as_bytes())?,
            "style" => out.write_all(style.as_bytes())?,
            "script" => out.write_all(script.as_bytes())?,
            "data" => out.write_all(pack(data)?.as_bytes())?,
            unknown => unreachable!("page.html has no slot named {unknown}"),
        }
    }
    Ok(())
}

fn pack(data: &impl Serialize) -> io::Result<String> {
    let gzip = GzEncoder::new(Vec::new(), Compression::new(2));
    let mut json = BufWriter::with_capacity(1 << 16, gzip);
    serde_json::to_writer(&mut json, data)?;
    Ok(STANDARD.encode(json.into_inner()?.finish()?))
}
