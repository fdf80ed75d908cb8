//! The framing of the file. `docs/file-format.md` specifies it.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use super::ReadFault;
use crate::limits::CHUNK_BYTES;
use crate::profile::Entry;

const MAGIC: [u8; 8] = *b"\x89OPSCOPE";
/// The version of the format that is written. Every version up to it is read.
pub const VERSION: u32 = 2;
pub(super) const HEADER_BYTES: u64 = 12;
const CHUNK_HEADER_BYTES: usize = 16;
/// LZ4 expands at most so many times.
const EXPANSION: usize = 255;
/// Entries are cut into chunks of about this size.
const TARGET_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// Entries that every reader needs: runs, symbols and rows.
    Totals,
    /// Entries of the timeline.
    Timeline,
    /// A reel of one thread's trace.
    Trace,
}

pub(super) fn read_header(from: &mut impl Read) -> Result<(), ReadFault> {
    let mut header = Vec::new();
    from.take(HEADER_BYTES).read_to_end(&mut header)?;
    let (magic, version) = header.split_at(header.len().min(MAGIC.len()));
    match version.try_into().map(u32::from_le_bytes) {
        _ if header.is_empty() => Err(ReadFault::Empty),
        _ if !MAGIC.starts_with(magic) => Err(ReadFault::Foreign),
        Err(_) => Err(ReadFault::Unusable("it ends within its header".into())),
        Ok(0) => Err(ReadFault::Foreign),
        Ok(1..=VERSION) => Ok(()),
        Ok(newer) => Err(ReadFault::Newer(newer)),
    }
}

fn checksum(fields: &[u8], packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields);
    hasher.update(packed);
    hasher.finalize()
}

/// Writes chunks, each with a single write.
pub(super) struct Encoder<W> {
    out: W,
    chunk: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(out: W) -> io::Result<Self> {
        let mut encoder = Encoder { out, chunk: Vec::new() };
        encoder.write_header().map(|()| encoder)
    }

    pub(super) fn write_header(&mut self) -> io::Result<()> {
        self.out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())
    }

    pub(super) fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    pub(super) fn chunk(&mut self, kind: Kind, plain: &[u8]) -> io::Result<()> {
        if plain.len() > CHUNK_BYTES {
            return Err(io::Error::other("an item of the profile is larger than a chunk may be"));
        }
        self.chunk.resize(CHUNK_HEADER_BYTES + lz4_flex::block::get_maximum_output_size(plain.len()), 0);
        let (header, packed) = self.chunk.split_at_mut(CHUNK_HEADER_BYTES);
        let len = lz4_flex::block::compress_into(plain, packed).map_err(io::Error::other)?;
        let fields = [kind as u32, len as u32, plain.len() as u32].map(u32::to_le_bytes);
        header[..12].copy_from_slice(fields.as_flattened());
        header[12..].copy_from_slice(&checksum(fields.as_flattened(), &packed[..len]).to_le_bytes());
        self.out.write_all(&self.chunk[..CHUNK_HEADER_BYTES + len])
    }

    pub(super) fn entries(&mut self, kind: Kind, entries: impl IntoIterator<Item = Entry>) -> io::Result<()> {
        let mut plain = Vec::new();
        for entry in entries {
            postcard::to_extend(&entry, &mut plain).map_err(io::Error::other)?;
            if plain.len() >= TARGET_BYTES {
                self.chunk(kind, &plain)?;
                plain.clear();
            }
        }
        if plain.is_empty() { Ok(()) } else { self.chunk(kind, &plain) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A chunk whose checksum is right.
pub(super) struct Chunk {
    pub(super) kind: Kind,
    packed: Vec<u8>,
    plain_bytes: usize,
}

/// What lies at some place in a file.
pub(super) enum Found {
    Chunk(Chunk),
    End,
    /// Why the bytes there are no chunk.
    Damage(&'static str),
}

const CUT: Found = Found::Damage("the file ends within a chunk");

/// The fields before a payload. Their sizes are possible, but no checksum has confirmed them yet.
struct Fields {
    bytes: [u8; CHUNK_HEADER_BYTES],
    kind: Option<Kind>,
    packed_bytes: usize,
    plain_bytes: usize,
}

impl Fields {
    /// The fields, or what was found in their place.
    fn read(from: &mut impl Read) -> io::Result<Result<Fields, Found>> {
        let mut bytes = [0; CHUNK_HEADER_BYTES];
        match io::copy(&mut from.take(CHUNK_HEADER_BYTES as u64), &mut &mut bytes[..])? as usize {
            0 => return Ok(Err(Found::End)),
            1..CHUNK_HEADER_BYTES => return Ok(Err(CUT)),
            _ => {}
        }
        let [kind, packed_bytes, plain_bytes] =
            [0, 1, 2].map(|field| u32::from_le_bytes(bytes.as_chunks().0[field]) as usize);
        if plain_bytes > CHUNK_BYTES.min(packed_bytes.saturating_mul(EXPANSION))
            || packed_bytes > 2 * CHUNK_BYTES
        {
            return Ok(Err(Found::Damage("a chunk claims an impossible size")));
        }
        let kind = [Kind::Totals, Kind::Timeline, Kind::Trace].get(kind).copied();
        Ok(Ok(Fields { bytes, kind, packed_bytes, plain_bytes }))
    }
}

/// Whether the chunks in the `unread` bytes claim more than `limit` bytes of timeline. No payload is read, and
/// the file is left where it was.
pub(super) fn has_timeline_over(
    limit: u64,
    file: &mut BufReader<impl Read + Seek>,
    unread: u64,
) -> io::Result<bool> {
    if unread.saturating_mul(EXPANSION as u64) <= limit {
        return Ok(false);
    }
    let (start, mut claimed) = (file.stream_position()?, 0);
    while claimed <= limit
        && let Ok(fields) = Fields::read(file)?
    {
        claimed += if fields.kind == Some(Kind::Timeline) { fields.plain_bytes as u64 } else { 0 };
        file.seek_relative(fields.packed_bytes as i64)?;
    }
    file.seek(SeekFrom::Start(start))?;
    Ok(claimed > limit)
}

impl Chunk {
    pub(super) fn read(from: &mut impl Read) -> io::Result<Found> {
        let Fields { bytes, kind, packed_bytes, plain_bytes } = match Fields::read(from)? {
            Ok(fields) => fields,
            Err(other) => return Ok(other),
        };
        let mut packed = Vec::with_capacity(packed_bytes.min(TARGET_BYTES));
        if from.take(packed_bytes as u64).read_to_end(&mut packed)? < packed_bytes {
            return Ok(CUT);
        }
        let (fields, sum) = bytes.split_at(12);
        Ok(match kind {
            _ if checksum(fields, &packed).to_le_bytes() != sum => {
                Found::Damage("a chunk's checksum is wrong")
            }
            None => Found::Damage("a chunk is of an unknown kind"),
            Some(kind) => Found::Chunk(Chunk { kind, packed, plain_bytes }),
        })
    }

    /// Its size in the file.
    pub(super) fn stored_bytes(&self) -> u64 {
        (CHUNK_HEADER_BYTES + self.packed.len()) as u64
    }

    pub(super) fn unpack(&self) -> Result<Vec<u8>, &'static str> {
        let plain = lz4_flex::block::decompress(&self.packed, self.plain_bytes).ok();
        plain.filter(|plain| plain.len() == self.plain_bytes).ok_or("a chunk cannot be decompressed")
    }
}
