// Threads with a mutex and a channel, a file, and a panic that is caught.
use std::collections::BTreeMap;
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

fn main() {
    let counts = Arc::new(Mutex::new(BTreeMap::new()));
    let (sender, receiver) = mpsc::channel();
    for worker in 1..=4u64 {
        let (counts, sender) = (Arc::clone(&counts), sender.clone());
        thread::spawn(move || {
            for i in 0..500 {
                *counts.lock().unwrap().entry(i * worker % 7).or_insert(0) += 1;
            }
            sender.send((worker as f64).sqrt()).unwrap();
        });
    }
    drop(sender);
    let largest = receiver.iter().fold(0.0, f64::max);
    println!("{largest} {:?}", counts.lock().unwrap());
    let own = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    std::panic::set_hook(Box::new(|_| {}));
    let last = thread::spawn(move || own[own.len()]).join();
    println!("{}", last.is_err());
}
