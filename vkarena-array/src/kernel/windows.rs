//! Gives a kernel its bindings. Memory past the largest binding is bound only where it is used.

use std::collections::BTreeMap;
use std::ops::Range;

use super::body::{Body, Id, Inst};
use super::{Address, Kernel, Memory, Store, Window};
use crate::plan::Device;

/// How far a piece is from fitting the device. It falls as the piece gets closer.
pub type Excess = u128;

/// Finishes a kernel that needs this many groups, or says by how much it does not fit.
pub fn finish(
    body: &Body,
    stores: Vec<Store>,
    groups: usize,
    device: &Device,
) -> Result<Kernel, Excess> {
    let is_live = liveness(body, &stores);
    let beyond = |[low, high]: [i64; 2]| (high.max(-low) - i64::from(i32::MAX)).max(0) as Excess;
    let mut excess =
        body.ranges.iter().filter(|(id, _)| is_live[**id]).map(|(_, &range)| beyond(range)).sum();

    let loads = body.code.iter().enumerate().filter_map(|(id, (inst, _))| match inst {
        Inst::Load(address) if is_live[id] => Some((Some(id), address)),
        _ => None,
    });
    let mut uses = BTreeMap::<Memory, Vec<_>>::new();
    for (load, address) in loads.chain(stores.iter().map(|store| (None, &store.address))) {
        uses.entry(address.memory).or_default().push((span(body, address, device), load, address));
    }
    let (mut windows, mut window_of) =
        (Vec::<Window>::new(), rustc_hash::FxHashMap::<Id, _>::default());
    for (memory, mut uses) in uses {
        let (dtype, writes) = (uses[0].2.dtype, uses.iter().any(|(_, load, _)| load.is_none()));
        let most = most_scalars(uses[0].2, device);
        uses.sort_by_key(|(span, ..)| span.start);
        let first = windows.len();
        for (scalars, load, _) in uses {
            excess += scalars.len().saturating_sub(most) as Excess;
            match windows[first..].last_mut() {
                // What is written has one window, since it is borrowed mutably.
                Some(last) if writes || scalars.end - last.scalars.start <= most => {
                    last.scalars.end = last.scalars.end.max(scalars.end);
                }
                _ => windows.push(Window { memory, dtype, scalars, writes }),
            }
            window_of.extend(load.map(|load| (load, windows.len() - 1)));
        }
        if writes {
            excess += windows[first].scalars.len().saturating_sub(most) as Excess;
        }
    }
    let rows = groups.div_ceil(device.groups[0] as usize);
    if rows > device.groups[1] as usize {
        excess +=
            groups as Excess - Excess::from(device.groups[0]) * Excess::from(device.groups[1]);
    }
    if excess == 0 && windows.len() > device.buffers {
        // In a smaller piece, the loads of one array may come close enough to share a window.
        excess = windows.iter().map(|window| window.scalars.len() as Excess).sum();
    }
    if excess > 0 {
        return Err(excess);
    }
    let code = body.code.iter().zip(is_live).map(|(entry, is_live)| is_live.then(|| entry.clone()));
    Ok(Kernel {
        code: code.collect(),
        stores,
        windows,
        window_of,
        groups: [groups.div_ceil(rows), rows],
    })
}

fn liveness(body: &Body, stores: &[Store]) -> Vec<bool> {
    let mut is_live = vec![false; body.code.len()];
    for store in stores {
        store
            .address
            .index
            .atoms()
            .chain([store.value, store.guard])
            .for_each(|id| is_live[id] = true);
    }
    for id in (0..body.code.len()).rev() {
        if is_live[id] {
            body.code[id].0.operands().into_iter().for_each(|operand| is_live[operand] = true);
        }
    }
    is_live
}

/// The most scalars in a binding. SPIR-V reads an index as signed.
fn most_scalars(address: &Address, device: &Device) -> usize {
    (device.binding_bytes / address.dtype.bytes() as u64).min(i32::MAX as u64) as usize
}

/// The scalars that must be bound for an access: all of its memory, if that fits.
fn span(body: &Body, address: &Address, device: &Device) -> Range<usize> {
    if address.len <= most_scalars(address, device) {
        return 0..address.len;
    }
    let [low, high] =
        body.range(&address.index).map(|end| end.clamp(0, address.len as i64 - 1) as usize);
    let alignment = device.binding_alignment as usize / address.dtype.bytes();
    low / alignment * alignment..(high + 1).next_multiple_of(4).min(address.len)
}
