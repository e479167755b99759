; Calls, a loop, garbage and sorting by callback, in about equal parts. It makes no cycle, which `Rc` would leak.

(define fib (lambda (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))))
(define tree (lambda (depth) (if (= depth 0) () (cons (tree (- depth 1)) (tree (- depth 1))))))
(define numbers (map (lambda (n) (% (* n 7919) 2003)) (range 1 2000)))
(define last ())

(let ((sum 0))
  (while (< 0 rounds)
    (set! sum (+ sum (fib 21)))
    (let ((i 0)) (while (< i 25000) (set! sum (+ sum (% i 7))) (set! i (+ i 1))))
    (let ((i 0)) (while (< i 25) (set! last (list (tree 9) (range 0 500))) (set! i (+ i 1))))
    (set! sum (+ sum (car (sort numbers (lambda (a b) (< b a))))))
    (set! rounds (- rounds 1)))
  sum)
