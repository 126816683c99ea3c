//! Where on a diff a comment can go. GitHub rejects a whole review for one comment outside the diff.

use crate::declare::choice;

choice!(
    pub(crate) enum Side {
        Left = "LEFT",
        Right = "RIGHT",
    }
);

/// A run of lines on one side of a file's diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Anchor {
    pub side: Side,
    pub first: u64,
    pub last: u64,
}

/// One side of one hunk.
struct Stretch<'a> {
    side: Side,
    start: u64,
    lines: Vec<&'a str>,
}

/// The lines of one file that a comment can be attached to.
pub(crate) struct Patch<'a>(Vec<Stretch<'a>>);

impl<'a> Patch<'a> {
    /// Reads the hunks of a unified diff of one file.
    pub fn parse(patch: &'a str) -> Self {
        let mut stretches: Vec<Stretch> = Vec::new();
        for line in patch.lines() {
            if let Some(header) = line.strip_prefix("@@ ") {
                let starts = header
                    .split(' ')
                    .map(|range| range.trim_start_matches(['-', '+']).split(',').next());
                for (side, start) in [Side::Left, Side::Right].into_iter().zip(starts) {
                    let start = start.and_then(|start| start.parse().ok()).unwrap_or(0);
                    stretches.push(Stretch { side, start, lines: Vec::new() });
                }
            } else if let [.., left, right] = &mut stretches[..] {
                let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
                left.lines.extend(matches!(sign, " " | "-").then_some(text));
                right.lines.extend(matches!(sign, " " | "+").then_some(text));
            }
        }
        Self(stretches)
    }

    /// `wanted`, if one hunk holds all of it. A deleted file has only a left side, so that is what was meant.
    pub fn place(&self, wanted: Anchor) -> Option<Anchor> {
        let deleted = self.0.iter().all(|stretch| stretch.side == Side::Left || stretch.start == 0);
        let anchor = if deleted { Anchor { side: Side::Left, ..wanted } } else { wanted };
        let holds = |stretch: &Stretch| {
            stretch.side == anchor.side
                && stretch.start <= anchor.first
                && anchor.last < stretch.start + stretch.lines.len() as u64
        };
        self.0.iter().any(holds).then_some(anchor)
    }

    /// Where the diff shows exactly these lines, touching the lines of `near`, or else in one place only.
    pub fn locate(&self, original: &str, near: Anchor) -> Option<Anchor> {
        let lines: Vec<&str> = original.lines().collect();
        let on = |side: Side| {
            let stretches = self.0.iter().filter(|stretch| stretch.side == side);
            let found: Vec<Anchor> = stretches
                .flat_map(|stretch| stretch.lines.windows(lines.len().max(1)).zip(stretch.start..))
                .filter(|(window, _)| *window == lines)
                .map(|(window, first)| Anchor {
                    side,
                    first,
                    last: first + window.len() as u64 - 1,
                })
                .collect();
            let touching = found
                .iter()
                .filter(|anchor| anchor.first <= near.last && near.first <= anchor.last);
            let nearest = touching.min_by_key(|anchor| anchor.last.abs_diff(near.last));
            nearest.or(found.first().filter(|_| found.len() == 1)).copied()
        };
        on(near.side).or_else(|| on(if near.side == Side::Left { Side::Right } else { Side::Left }))
    }
}
