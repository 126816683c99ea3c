//! Splits a change into parts that each fit one conversation.

use hubhand_git::FilePatch;

use super::diff::{self, Row};

/// A file with more diff than this is data, and would use up the budget of all the others.
const FILE_BYTES: usize = 240_000;
/// Of a deleted file, the start tells what it was. What matters is what still uses it.
const DELETED_ROWS: usize = 60;

/// What one conversation reviews.
#[derive(Default)]
pub(super) struct Part {
    pub paths: Vec<String>,
    pub diff: String,
}

pub(super) struct Split {
    pub parts: Vec<Part>,
    /// The files that are not shown whole, and why.
    pub cut: Vec<(String, &'static str)>,
}

/// Files stay in order, so that neighbours are read together. Only one that fills a part is divided.
pub(super) fn split(files: &[FilePatch], part_bytes: usize) -> Split {
    let (mut parts, mut cut) = (Vec::<Part>::new(), Vec::new());
    for file in files {
        let (pieces, shortfall) = pieces(file, part_bytes);
        cut.extend(shortfall.map(|why| (file.path.clone(), why)));
        for piece in pieces {
            let part = match parts.last_mut() {
                Some(part) if part.diff.len() + piece.len() <= part_bytes => part,
                _ => parts.push_mut(Part::default()),
            };
            part.paths.push(file.path.clone());
            part.diff += &piece;
        }
    }
    Split { parts, cut }
}

/// Why a file's diff cannot be shown whole.
pub(super) fn shortfall(file: &FilePatch) -> Option<&'static str> {
    pieces(file, usize::MAX).1
}

fn pieces(file: &FilePatch, part_bytes: usize) -> (Vec<String>, Option<&'static str>) {
    let heading = diff::heading(file);
    let (mut pieces, mut piece) = (Vec::new(), format!("\n{heading}\n"));
    piece += diff::line_endings(&file.hunks);
    let (mut size, mut shortfall) = (0, None);
    for (index, row) in diff::rows(&file.hunks).enumerate() {
        if index == 0 && matches!(row, Row::Hunk("")) {
            continue;
        }
        if file.after.is_none() && index > DELETED_ROWS {
            piece += "[The rest of the deleted file is left out.]\n";
            break;
        }
        if size > FILE_BYTES {
            piece += "[The rest of this file's diff is left out. read_file has the file.]\n";
            shortfall = Some("its diff is over 240 KB");
            break;
        }
        let line = row.shown();
        if piece.len() + line.len() > part_bytes {
            piece += "[Another reviewer has the rest of this file's diff.]\n";
            pieces.push(std::mem::replace(&mut piece, format!("\n{heading} (continued)\n")));
        }
        if row.is_clipped() && matches!(row, Row::Line { old: None, .. }) {
            shortfall = Some("it adds lines of over 2,000 bytes");
        }
        size += line.len();
        piece += &line;
    }
    pieces.push(piece);
    (pieces, shortfall)
}
