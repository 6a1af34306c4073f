! Spends its time on the last element of an array that counts from 1.
program counted
  integer(8), save :: counts(4)
  integer i
  do i = 1, 2000000
    !$omp atomic
    counts(4) = counts(4) + 1
  end do
end
