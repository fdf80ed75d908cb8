; Every scene of the tests in one program, because compiling takes seconds. Usage: scenes.scm SCENE NUMBER
(import (scheme base) (scheme file) (scheme process-context))

(define (fib n)
  (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))

(define (spin n)
  (if (eq? n 0) 'spun (spin (- n 1))))

(define (ping n) (if (eq? n 0) 0 (+ 1 (pong (- n 1)))))
(define (pong n) (if (eq? n 0) 0 (+ 2 (ping (- n 1)))))

; A call of this tells a test who is running.
(define (mark) 'mark)

(define (descend n bottom)
  (if (eq? n 0) (bottom) (cons n (descend (- n 1) bottom))))

(define (times n thunk)
  (unless (eq? n 0)
    (thunk)
    (times (- n 1) thunk)))

(define (escape)
  (call/cc (lambda (out) (descend 20 (lambda () (out 1)))))
  (mark)
  'escaped)

(define (catch fail)
  (guard (condition (#t 'caught)) (descend 20 fail))
  (mark)
  'caught)

(define (fail-in-every-way)
  (catch (lambda () (raise 'raised)))
  (catch (lambda () (error "signalled")))
  (catch (lambda () (mark 'too 'many)))
  (catch (lambda () ('not-a-procedure)))
  'failed)

; `producer` runs in a frame that `start-producer` made, and is left and re-entered for each item.
(define to-producer #f)
(define to-consumer #f)
(define (yield)
  (call/cc (lambda (here) (set! to-producer here) (to-consumer 0)))
  'yielded)
(define (producer)
  (yield)
  (mark)
  (producer))
(define (start-producer) (producer))
(define (next)
  (call/cc (lambda (here) (set! to-consumer here) (if to-producer (to-producer 0) (list (start-producer)))))
  'next)

; `retry` is re-entered after it has been replaced by a tail call.
(define again #f)
(define (replacement) (again 0) 'unreached)
(define (retry n)
  (call/cc (lambda (here) (set! again here)))
  (mark)
  (set! n (- n 1))
  (if (eq? n 0) 'retried (replacement)))

(define (cube x) (* x x x))
(define (cubes n)
  (let loop ((i 0) (sum 0))
    (if (eq? i n) sum (loop (+ i 1) (+ sum (cube i) (car (map cube (list i))))))))

(define (redefined) 1)
(define first-version (redefined))
(define (redefined) 2)

(define (=ödd</script>1) 0)

(define (wait-for path)
  (call-with-input-file path read-u8)
  'waited)

(define (hoard xs) (hoard (cons xs xs)))

(define (main scene argument)
  (define n (string->number argument))
  (case scene
    ((fib) (fib n))
    ((spin) (spin n))
    ((ping) (ping n))
    ((escape) (times n escape))
    ((fail) (times n fail-in-every-way))
    ((generate) (times n next))
    ((generate-deep) (descend n (lambda () (times 20000 next))))
    ((retry) (retry n))
    ((cubes) (cubes n))
    ((names) (redefined) (redefined) (=ödd</script>1))
    ((wait) (wait-for argument))
    ((hoard) (hoard '()))
    ((exit) (descend 5 (lambda () (exit n))))
    ((seat)
      (exit
        (+ (* 10 (string->number (get-environment-variable "OPSCOPE_THREADS")))
          (string->number (get-environment-variable "OPSCOPE_THREAD"))))))
  'done)

(main (string->symbol (cadr (command-line))) (list-ref (command-line) 2))
