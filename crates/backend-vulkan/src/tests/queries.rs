//! Queries in work that has not reached the driver.

use drp2::QueryType;

use super::*;

#[test]
fn each_unfinished_frame_keeps_its_own_result_of_a_shared_query() -> Result {
    let device = &mut open();
    let set = device.create_query_set("", QueryType::Timestamp, 3)?;
    let stall = Stall::new(device);
    let mut frames = Vec::new();
    for _ in 0..4 {
        submit(device, |encoder| {
            [2, 0, 2].into_iter().try_for_each(|at| encoder.write_timestamp(set, at))
        })?;
        frames.push(device.request_queries(set, 0..3)?);
    }
    device.flush()?;
    drop(stall);
    let mut latest = 1;
    for frame in frames {
        let [first, unwritten, last]: [u64; 3] =
            bytemuck::pod_read_unaligned(device.wait_readback(frame)?);
        assert!(latest <= first && first <= last && unwritten == 0);
        latest = last + 1;
    }
    Ok(())
}
