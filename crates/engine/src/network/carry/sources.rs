//! Finds, for each index along an axis of a new network, the index that means the same in the old.

use crate::game::{DynGame, FeatureGroup, FeatureKind, MIRRORS, RuleTable};
use crate::network::layers::Axis;
use crate::network::layout::entries_per_row;
use crate::network::shape::Shape;
use crate::network::{Model, cells};
use crate::{Result, ensure, text};

/// The old index for each new one, or `None` where the old network has no such thing.
pub type Sources = Vec<Option<usize>>;

/// For the rows of the state's table, the sources are entries, so that each names a mirror too.
pub fn of_axis(axis: Axis, game: &DynGame, old: &Model, new: &Shape) -> Result<Sources> {
    let cell_parts = old.shape.cell_part().zip(new.cell_part());
    Ok(match (axis, cell_parts) {
        (Axis::Features(kind), _) => of_features(kind, game, old, new)?,
        (Axis::WindowRows, Some((old, new))) => cells::window_sources(old, new),
        (Axis::BiasRows, Some((old, new))) => cells::bias_sources(old, new),
        (Axis::Classes, Some((old, new))) => cells::class_sources(old, new),
        (Axis::CellsOfChannels, _) => of_tower_output(&old.shape, new),
        // Each quarter of the hidden vector grows by itself, since mirroring swaps the quarters.
        (Axis::Hidden, _) => in_equal_parts(MIRRORS, axis, &old.shape, new),
        // So do the pooled sum and the pooled maximum.
        (Axis::Pooled, _) => in_equal_parts(2, axis, &old.shape, new),
        _ => in_equal_parts(1, axis, &old.shape, new),
    })
}

/// For an axis of equal parts, each of which gets its new units at its end.
fn in_equal_parts(parts: usize, axis: Axis, old: &Shape, new: &Shape) -> Sources {
    let old_length = axis.size(old) / parts;
    let mut sources = Vec::new();
    for part in 0..parts {
        for unit in 0..axis.size(new) / parts {
            sources.push((unit < old_length).then_some(part * old_length + unit));
        }
    }
    sources
}

fn of_tower_output(old: &Shape, new: &Shape) -> Sources {
    let mut sources = Vec::new();
    for channel in 0..new.channels {
        for cell in 0..new.cells() {
            let old_cell = new.board().like_cell(cell, old.board());
            sources.push((channel < old.channels).then_some(channel * old.cells() + old_cell));
        }
    }
    sources
}

fn of_features(kind: FeatureKind, game: &DynGame, old: &Model, new: &Shape) -> Result<Sources> {
    let is_same_board = old.shape.board() == new.board();
    let mut sources = vec![None; Axis::Features(kind).size(new)];
    for (group, rows) in new.rows_of(kind) {
        let mut old_groups = old.shape.rows_of(kind);
        let Some((old_group, old_rows)) = old_groups.find(|(old, _)| old.name == group.name) else {
            continue;
        };
        let entries = if is_same_board {
            same_entries(group, old_group)
        } else {
            like_entries(game, &old.rules, group, old_group)
                .or_else(|| same_entries(group, old_group))
        };
        let Some(entries) = entries else {
            // A model needs training on another board anyway, so there the group starts afresh.
            ensure!(
                !is_same_board,
                "the feature group {} means something else here",
                text::quoted(&group.name)
            );
            continue;
        };
        let first_entry = old_rows.start * entries_per_row(kind);
        for (source, entry) in sources[rows].iter_mut().zip(entries) {
            *source = entry.map(|entry| first_entry + entry);
        }
    }
    Ok(sources)
}

/// For each row of a group, the entry within the old group that means the same.
fn same_entries(group: &FeatureGroup, old: &FeatureGroup) -> Option<Sources> {
    let old_rows = group.rows_in(old)?;
    let entry = |row: usize| row * entries_per_row(group.kind);
    Some(old_rows.iter().map(|row| row.map(entry)).collect())
}

/// For each row of a group, the entry within the old group that the game finds most like it.
fn like_entries(
    game: &DynGame,
    old_rules: &RuleTable,
    group: &FeatureGroup,
    old: &FeatureGroup,
) -> Option<Sources> {
    if (group.version, group.is_mirrored) != (old.version, old.is_mirrored) {
        return None;
    }
    let old_features = game.features_like(old_rules, group)?;
    let features_per_row = if group.is_mirrored { MIRRORS } else { 1 };
    let mut entries = Vec::new();
    for feature in old_features.into_iter().step_by(features_per_row) {
        let feature = feature.filter(|&feature| feature < old.size);
        entries
            .push(feature.map(|feature| feature * entries_per_row(group.kind) / features_per_row));
    }
    Some(entries)
}
