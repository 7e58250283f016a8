use super::*;

fn account(budget: &Arc<MemoryBudget>, user: &str) -> Arc<MemoryAccount> {
    budget.open_account(user, CancellationToken::new())
}

#[tokio::test(start_paused = true)]
async fn charges_come_out_of_the_reservation_and_all_is_released_in_the_end() {
    let budget = MemoryBudget::new(1000);
    let list = account(&budget, "alice");
    let reservation = list.reserve(100).await.unwrap();
    let mut page = list.charge(60);
    assert_eq!(budget.charged(), 100);
    drop(reservation);
    assert_eq!(budget.charged(), 60);
    page.resize(130);
    assert_eq!(budget.charged(), 130);
    drop((page, list));
    assert_eq!((budget.charged(), budget.accounts().by_user.len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_user_whose_unread_responses_hold_her_share_is_refused_at_once_and_others_are_not() {
    let budget = MemoryBudget::new(1000);
    let unread = account(&budget, "alice");
    let _held = unread.charge(450);
    unread.set_unread(true);
    sleep(STALLED_AFTER).await;

    let asked = Instant::now();
    assert_eq!(account(&budget, "alice").reserve(100).await.err(), Some(OverBudget::User));
    assert!(account(&budget, "bob").reserve(100).await.is_ok());
    assert_eq!((asked.elapsed(), unread.is_shed()), (Duration::ZERO, false));
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_briefly_for_others_to_end() {
    let budget = MemoryBudget::new(1000);
    let held = account(&budget, "alice").charge(450);
    let (next, asked) = (account(&budget, "alice"), Instant::now());
    assert_eq!((next.reserve(100).await.err(), asked.elapsed()), (Some(OverBudget::User), MAX_WAIT));

    let (reservation, ()) = tokio::join!(next.reserve(100), async {
        sleep(MAX_WAIT / 2).await;
        drop(held);
    });
    assert!(reservation.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_full_budget_sheds_the_largest_stalled_request_and_never_one_that_is_read() {
    let budget = MemoryBudget::new(1000);
    let [read, large, small] = ["alice", "bob", "bob"].map(|user| account(&budget, user));
    let (_read, held, _small) = (read.charge(500), large.charge(400), small.charge(50));
    large.set_unread(true);
    small.set_unread(true);
    sleep(STALLED_AFTER).await;

    let next = account(&budget, "carol");
    let (reservation, ()) = tokio::join!(next.reserve(200), async {
        large.abort.cancelled().await;
        drop(held);
    });
    assert!(reservation.is_ok());
    assert_eq!([&read, &large, &small].map(|account| account.is_shed()), [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_not_admitted_in_place_of_its_own_users_shed_one_but_her_next_try_is() {
    let budget = MemoryBudget::new(1000);
    let [unread, his, others] = ["alice", "bob", "carol"].map(|user| account(&budget, user));
    let (held, _read) = (unread.charge(300), [his.charge(350), others.charge(350)]);
    unread.set_unread(true);

    let next = account(&budget, "alice");
    let (reservation, ()) = tokio::join!(next.reserve(100), async {
        unread.abort.cancelled().await;
        drop(held);
    });
    assert_eq!(reservation.err(), Some(OverBudget::Server));
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn requests_that_outgrow_their_users_share_are_shed_once_they_stall() {
    let budget = MemoryBudget::new(1000);
    let [hers, his] = ["alice", "bob"].map(|user| account(&budget, user));
    let _held = (hers.charge(600), his.charge(300));
    hers.set_unread(true);
    his.set_unread(true);
    budget.enforce(0);
    assert!(!hers.is_shed());
    sleep(STALLED_AFTER).await;
    budget.enforce(0);
    assert_eq!((hers.is_shed(), his.is_shed()), (true, false));
}

#[tokio::test(start_paused = true)]
async fn a_process_that_is_too_large_admits_nothing_more_whatever_was_charged() {
    let budget = MemoryBudget::new(1000);
    let (first, second) = (account(&budget, "alice"), account(&budget, "bob"));
    let _held = first.charge(300);
    budget.enforce(1);
    assert_eq!(second.try_reserve(10).err(), Some(OverBudget::Server));
    budget.shed_any(1);
    assert_eq!((first.is_shed(), second.is_shed()), (true, false));
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_estimate_is_above_the_budget_is_still_admitted_alone() {
    assert!(account(&MemoryBudget::new(1000), "alice").reserve(5000).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn room_made_by_shedding_does_not_go_to_the_same_user_while_she_leaves_more_unread() {
    let budget = MemoryBudget::new(1000);
    let [large, small] = ["alice"; 2].map(|user| account(&budget, user));
    let (shed, _held) = (large.charge(500), small.charge(100));
    large.set_unread(true);
    small.set_unread(true);
    sleep(STALLED_AFTER).await;
    budget.enforce(0);
    assert_eq!((large.is_shed(), small.is_shed()), (true, false));
    drop((shed, large));

    assert_eq!(account(&budget, "alice").reserve(100).await.err(), Some(OverBudget::User));
    assert!(account(&budget, "bob").reserve(100).await.is_ok());
    small.set_unread(false);
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
    small.set_unread(true);
    sleep(REFUSED_AFTER_SHEDDING).await;
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
}
