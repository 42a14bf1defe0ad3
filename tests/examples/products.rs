//! The examples that read matrices: `kmeans` and `sparse_solve`.

use std::fs;

use crate::program::{Folder, assert_has};

fn npy(descr: &str, fortran: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(format!("{header:<117}\n").bytes())
        .chain(data)
        .collect()
}

#[test]
fn kmeans_clusters_its_own_points() {
    assert_has(&Folder::new().succeeds("kmeans", &["--steps", "3"]), "the CPU agrees");
}

#[test]
fn kmeans_finds_the_same_clusters_in_both_orders_and_types() {
    let folder = Folder::new();
    let by_rows = [0.0f32, 0.0, 10.0, 20.0, 12.0, 20.0, 0.0, 2.0].map(f32::to_le_bytes);
    let by_columns = [0.0f64, 10.0, 12.0, 0.0, 0.0, 20.0, 20.0, 2.0].map(f64::to_le_bytes);
    for (output, file) in [
        ("c.npy", npy("<f4", "False", "(4, 2)", by_rows.concat())),
        ("f.npy", npy("<f8", "True", "(4, 2)", by_columns.concat())),
    ] {
        fs::write(folder.path("in.npy"), file).unwrap();
        let printed = folder.succeeds("kmeans", &["in.npy", output, "--clusters", "2"]);
        assert_has(&printed, "the inertia is 4.000000e0");
        let labels = [0u32, 1, 1, 0].map(u32::to_le_bytes).concat();
        assert!(fs::read(folder.path(output)).unwrap().ends_with(&labels));
    }
    assert_has(&folder.fails("kmeans", &["in.npy", "in.npy"]), "exists already");
    assert_has(&folder.fails("kmeans", &["in.npy"]), "4 points cannot make 16 clusters");
}

#[test]
fn kmeans_refuses_a_file_that_is_no_matrix_of_floats() {
    let folder = Folder::new();
    for (file, words) in [
        (npy("<f4", "False", "(2,)", [0; 8]), "must be a matrix"),
        (npy("<i4", "False", "(2, 1)", [0; 8]), "not float32"),
        (npy("<f4", "False", "(2, 1)", [255; 8]), "not a finite"),
        (npy("<f4", "False", "(2, 9)", [0; 8]), "in.npy"),
        (b"text".to_vec(), "in.npy"),
    ] {
        fs::write(folder.path("in.npy"), file).unwrap();
        assert_has(&folder.fails("kmeans", &["in.npy"]), words);
    }
}

fn with_matrix(text: &str) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("a.mtx"), format!("%%MatrixMarket matrix coordinate {text}\n")).unwrap();
    folder
}

#[test]
fn sparse_solve_solves_its_own_system_and_both_kinds_of_file() {
    assert_has(&Folder::new().succeeds("sparse_solve", &[]), "4096 unknowns and 20224 entries");
    for text in [
        "real general\n% a comment\n2 2 4\n2 2 3.0\n1 2 -1e0\n2 1 -1\n1 1 4",
        "integer symmetric\n2 2 3\n1 1 4\n2 1 -1\n2 2 3",
    ] {
        let printed = with_matrix(text).succeeds("sparse_solve", &["a.mtx"]);
        assert_has(&printed, "2 unknowns and 4 entries");
    }
}

#[test]
fn sparse_solve_says_what_is_wrong_with_a_matrix() {
    for (text, words) in [
        ("real general", "ends before"),
        ("complex general\n1 1 1\n1 1 1 1", "real or integer"),
        ("real general\n2 3 1\n1 1 1", "not square"),
        ("real general\n2 2 2\n1 1 1\n3 1 1", "entry 2 lies outside"),
        ("real general\n2 2 2\n0 1 1\n2 2 1", "entry 1 lies outside"),
        ("real general\n2 2 2\n1 2 1\n2 1 -1", "not symmetric positive definite"),
    ] {
        assert_has(&with_matrix(text).fails("sparse_solve", &["a.mtx"]), words);
    }
}
